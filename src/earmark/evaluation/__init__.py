"""Scores, intervals, pictures and submission formats."""
