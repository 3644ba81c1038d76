"""Fields, focal stacks and whole slides, read a region at a time."""
