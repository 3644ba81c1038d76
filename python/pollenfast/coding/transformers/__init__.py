"""The coders as scikit-learn transformers, one a file."""
