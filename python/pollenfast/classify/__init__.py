"""The pollen classifier, its stages and its cross-validation."""
