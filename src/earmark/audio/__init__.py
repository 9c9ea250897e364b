"""Decode, resample and cut audio, and tell what a recording sounds like."""
