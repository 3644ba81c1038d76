"""Files in and out: images, labels, tables and the model file."""
