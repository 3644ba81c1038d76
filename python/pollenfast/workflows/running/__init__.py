"""Long runs as units of work: recorded as they finish, and done here or on Dask's workers."""
