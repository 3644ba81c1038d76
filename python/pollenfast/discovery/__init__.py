"""Finding the patches that set a collection of images apart from the rest of the world."""
