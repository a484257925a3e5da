"""Finds secrets in text. Everything here works on UTF-8 bytes and knows nothing of banks or files."""
