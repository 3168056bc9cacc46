"""The twins of the kernels for abilities."""
