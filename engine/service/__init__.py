"""The lease on the indexes and the socket through which its holder serves other processes."""
