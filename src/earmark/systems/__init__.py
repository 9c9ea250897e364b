"""Whole classifiers. Keras is imported only where a network is built, as it takes seconds."""
