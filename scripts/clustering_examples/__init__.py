"""Worked examples of the clustering package. Each prints its findings and returns a figure."""
