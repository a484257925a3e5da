"""A believable project to try the app on."""
