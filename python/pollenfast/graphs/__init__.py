"""Similarity graphs between points or images, and clustering and alignment on them."""
