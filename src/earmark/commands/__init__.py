"""What a user does to a project."""
