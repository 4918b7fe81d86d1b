"""The network: convolutions over frequency, a GRU over time, and a few levels out."""

import numpy as np

from vad.core.arithmetic import f32, sigmoid, tanh
from vad.core.gmm import Prior
from vad.core.jit import Record, kernel, struct
from vad.core.speech import bands, shape
from vad.core.speech.matrix import MEMORY_RANGE, RANGE, as_input, multiply
from vad.core.speech.shape import BANDS, CHANNELS, CONVOLUTIONS, FLAT, MEMORY, SUMMARY, VIEWS
from vad.core.timing import MOST_OUTPUTS

# The level is the log-odds of speech. With a variance equal to the distance between the means,
# the mixture begins by giving the network's own probability. The weight has little room:
# the network already knows how much has been said lately, and counting that twice costs accuracy.
PRIOR = Prior(
    blocks=100,
    background_mean=(-3.5, -3.5, -2.0),
    speech_mean=(3.5, 3.5, 3.8),
    deviation=(2.5, 7**0.5, 2.8),
    speech_weight=(0.49, 0.5, 0.51),
)

RESET, UPDATE, CANDIDATE = range(3)  # the GRU's gates, in PyTorch's order
_FIRST_BAND = CONVOLUTIONS[0].padding  # zeros come before it
_LEVELS = 16  # the fewest columns that a product can have


def _layer(inputs: int, outputs: int, sums: int | None = None) -> np.dtype:
    return struct(
        weights=(np.int16, (inputs // 2, 2 * outputs)),
        scales=(f32, outputs),
        bias=(f32, sums or outputs),
    )


def _convolution(layer: shape.Convolution) -> np.dtype:
    return _layer(layer.blocks * layer.width * layer.inputs, layer.outputs, layer.sums)


def _inputs(layer: shape.Convolution) -> tuple[type, tuple[int, int]]:
    return np.int16, (layer.blocks, (layer.positions + 2 * layer.padding) * layer.inputs)


LAYERS = {
    "convolution1": _convolution(CONVOLUTIONS[0]),
    "convolution2": _convolution(CONVOLUTIONS[1]),
    "convolution3": _convolution(CONVOLUTIONS[2]),
    "summary": _layer(FLAT, SUMMARY),
    "from_input": _layer(SUMMARY, 3 * MEMORY),
    "from_memory": _layer(MEMORY, 3 * MEMORY),
    "level": _layer(MEMORY, _LEVELS),
}
WEIGHTS = struct(**LAYERS, outputs=np.int64)  # `outputs` counts the levels that are in use
NETWORK = struct(  # whole cache lines come first, so that vectors do not straddle two
    slow_means=(f32, BANDS),
    fast_means=(f32, BANDS),
    layer2_inputs=_inputs(CONVOLUTIONS[1]),
    layer3_inputs=_inputs(CONVOLUTIONS[2]),
    flat=(np.int16, FLAT),
    summary=(np.int16, SUMMARY),
    rounded_memory=(np.int16, MEMORY),
    from_input=(f32, (3, MEMORY)),
    from_memory=(f32, (3, MEMORY)),
    memory=(f32, MEMORY),
    levels=(f32, _LEVELS),
    spectrum=bands.SPECTRUM,
    views=(np.int16, (VIEWS, BANDS + 2 * _FIRST_BAND)),
    slow_count=f32,
    fast_count=f32,
    peak=f32,
)


@kernel
def judge(window: np.ndarray, weights: Record, network: Record, levels: np.ndarray) -> None:
    """Write the log-odds of speech in the window's last block, then in each one before it."""
    _take_views(network, bands.measure_bands(window, network.spectrum))
    _pass_on(weights.convolution1, network.views, network.layer2_inputs)
    _pass_on(weights.convolution2, network.layer2_inputs, network.layer3_inputs)
    _apply(weights.convolution3, network.layer3_inputs, network.flat)
    _apply(weights.summary, network.flat, network.summary)
    _remember(weights, network)
    _apply(weights.level, network.rounded_memory, network.levels)
    for lag in range(MOST_OUTPUTS):
        levels[lag] = network.levels[lag]


@kernel
def _take_views(network: Record, loudness: np.float32) -> None:
    energies, views = network.spectrum.bands, network.views
    is_first = network.slow_count == 0
    peak = network.peak = (
        loudness if is_first else max(loudness, network.peak - f32(shape.PEAK_FALL))
    )
    slow_count = network.slow_count = f32(shape.SLOW_KEPT) * network.slow_count + f32(1)
    fast_count = network.fast_count = f32(shape.FAST_KEPT) * network.fast_count + f32(1)
    mean = f32(0)
    for band in range(BANDS):
        mean += energies[band] / f32(BANDS)
        network.slow_means[band] += (energies[band] - network.slow_means[band]) / slow_count
        network.fast_means[band] += (energies[band] - network.fast_means[band]) / fast_count
    scale = f32(shape.INPUT_SCALE)
    for band in range(BANDS):
        energy, slow, fast = energies[band], network.slow_means[band], network.fast_means[band]
        views[0, _FIRST_BAND + band] = as_input(scale * (energy - mean), RANGE)
        views[1, _FIRST_BAND + band] = as_input(scale * (energy - slow), RANGE)
        views[2, _FIRST_BAND + band] = as_input(scale * (energy - fast), RANGE)
        views[3, _FIRST_BAND + band] = as_input(scale * (energy - peak), RANGE)


@kernel
def _apply(layer: Record, inputs: np.ndarray, out: np.ndarray) -> None:
    multiply(inputs, layer.weights, layer.scales, layer.bias, out)


@kernel
def _pass_on(layer: Record, inputs: np.ndarray, next_inputs: np.ndarray) -> None:
    """Apply a layer whose next one sees two blocks, each after one position of zeros."""
    for n in range(next_inputs.shape[1]):
        next_inputs[0, n] = next_inputs[1, n]
    _apply(layer, inputs, next_inputs[1, CHANNELS:])


@kernel
def _remember(weights: Record, network: Record) -> None:
    new, old, memory = network.from_input, network.from_memory, network.memory
    _apply(weights.from_input, network.summary, new)
    _apply(weights.from_memory, network.rounded_memory, old)
    for n in range(MEMORY):
        reset = sigmoid(new[RESET, n] + old[RESET, n])
        kept = sigmoid(new[UPDATE, n] + old[UPDATE, n])
        candidate = tanh(new[CANDIDATE, n] + reset * old[CANDIDATE, n])
        memory[n] = candidate + kept * (memory[n] - candidate)
        network.rounded_memory[n] = as_input(memory[n], MEMORY_RANGE)
