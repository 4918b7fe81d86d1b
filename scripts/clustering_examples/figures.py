"""The figures' common size."""

from typing import Any

from matplotlib.figure import Figure


def panels(
    rows: int, columns: int, size: tuple[float, float] = (3.2, 2.8), **sharing: Any
) -> tuple[Figure, Any]:
    """Return a figure and its axes, in reading order."""
    figure = Figure((columns * size[0], rows * size[1]), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing).ravel()
