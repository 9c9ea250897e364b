"""What is fitted on a split: networks, the kernel model, and scikit-learn's classifiers."""
