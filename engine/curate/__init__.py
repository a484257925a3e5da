"""What the user does to stored memory: add, edit, delete, link and merge."""
