"""The `speech` extractor: band log-energies, weighted by a small learned causal network."""
