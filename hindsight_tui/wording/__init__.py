"""What the command line and the app both say."""
