"""Runs, registered models and their promotion, in MLflow."""
