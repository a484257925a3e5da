"""From turns to facts."""
