"""Times latentx beside its NumPy reference and its peers. Run it with `make bench`."""
