"""From the pixels of a slide to its grains, and from grains to counts."""
