"""Every estimator through every method, on every kind of input. Run `python -m bench.grid`."""
