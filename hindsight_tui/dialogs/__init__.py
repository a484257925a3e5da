"""What opens over a view to ask or tell something."""
