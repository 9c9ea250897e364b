"""Functions that tests of several tiers share."""
