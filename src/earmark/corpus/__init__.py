"""Listings, audio files, splits, checks, downloads and the demo."""
