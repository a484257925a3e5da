"""The search strategies, their disposable indexes and the scorer that fuses them."""
