"""The GPU twin of `_core`: it launches the kernels of `cuda/`, on arguments that `_core` checks."""
