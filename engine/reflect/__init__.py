"""Answers, pages and insights made from facts."""
