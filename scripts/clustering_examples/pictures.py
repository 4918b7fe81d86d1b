"""k-means as image compression."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import clustering
from clustering.plots import plot_quantized
from scripts.clustering_examples.figures import panels

SIZES = (2, 4, 16)


def blocks(image: Image.Image) -> Figure:
    """Each 2-by-2 block of a grey image is a point in four dimensions."""
    return _compare(np.asarray(image.convert("L")), clustering.quantize_blocks)


def colors(image: Image.Image) -> Figure:
    """Each pixel's colour is a point in three dimensions."""
    return _compare(np.asarray(image.convert("RGB")), clustering.quantize_colors)


def _compare(pixels: np.ndarray, quantize: Callable[..., clustering.Quantized]) -> Figure:
    results = [quantize(pixels, k, random_state=0) for k in SIZES]
    for k, result in zip(SIZES, results, strict=True):
        print(f"k = {k}: PSNR {result.psnr:.1f} dB, {result.bits_per_pixel:.2f} bits a pixel")
    figure, axes = panels(2, 2, (3.1, 2.6))
    plot_quantized(pixels, *results, axes=axes)
    return figure
