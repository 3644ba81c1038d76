"""Classifying images by matching their SIFT descriptors, and transfer to new classes."""
