"""An optional language model: who it is, what may be sent to it, and the facts that it makes."""
