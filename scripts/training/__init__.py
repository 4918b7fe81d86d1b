"""Training of the `speech` feature's network: `python -m scripts.training --help`."""
