"""The compiled path from samples to decisions: blocks, extractor, mixture, segmenter.

Every block is copied into one window and worked on there, so its arithmetic cannot depend on
how the audio was cut into chunks.
"""

import numpy as np

from vad.core import energy, gmm, segmenter
from vad.core.config import Config
from vad.core.jit import Record, array_of, entry_point, kernel, new_record, struct
from vad.core.samples import INT16_SCALE, all_usable
from vad.core.speech import network
from vad.core.timing import BLOCK_SAMPLES, SILENT_LEVEL, WINDOW_SAMPLES

UNUSABLE = -1  # what `advance` returns, with nothing changed, for samples that are not numbers

STATE = struct(
    window=(np.float32, WINDOW_SAMPLES),
    network=network.NETWORK,
    filled=np.uint64,  # samples so far in the window's last block
    traced=np.int64,  # rows written by the last call
    level=np.float64,
    probability=np.float64,
    uses_network=np.bool_,
    adapt=np.bool_,
    background=energy.BACKGROUND,
    mixture=gmm.MIXTURE,
    segmenter=segmenter.SEGMENTER,
)


def new_state(config: Config) -> np.ndarray:
    states = new_record(STATE)
    state = states[0]
    state["level"] = SILENT_LEVEL
    state["adapt"] = config.adapt
    if config.feature == "speech":
        state["uses_network"] = True
        gmm.start_mixture(state["mixture"], network.PRIOR)
    else:
        energy.start_background(state["background"])
        gmm.start_mixture(state["mixture"], energy.PRIOR)
    segmenter.start_segmenter(state["segmenter"], config)
    return states


@kernel
def _judge_block(state: Record, weights: Record) -> None:
    power = energy.filtered_power(state.window)
    if power <= energy.SILENT_POWER:
        energy.hear_silence(state.background)
        state.level = SILENT_LEVEL
        state.probability = 0.0
        return
    if state.uses_network:
        state.level = network.level(state.window, weights, state.network)
    else:
        state.level = energy.decibels(power)
        energy.hear_level(state.background, state.level)
    above_background = state.level - state.background.level  # which stays 0 for the network
    state.probability = gmm.posterior(state.mixture, above_background)
    if state.adapt:
        gmm.learn(state.mixture, above_background, state.probability)


@kernel
def _copy(samples: np.ndarray, first: int, count: int, scale: float, state: Record) -> None:
    # Unsigned indices spare numba the test for negative ones, which stops vectorisation.
    free = np.uint64(BLOCK_SAMPLES) + state.filled
    for n in range(count):
        state.window[free + n] = np.float32(scale) * np.float32(samples[first + n])
    state.filled += count


def _advance(
    pcm: np.ndarray, floats: np.ndarray, states: np.ndarray, weights: np.ndarray, trace: np.ndarray
) -> int:
    """Fill a row of `trace` for each block that the samples complete, and count the decisions.

    One of `pcm` and `floats` is empty: both kinds then run the very same machine code.
    """
    if not all_usable(floats):
        return UNUSABLE
    state = states[0]
    window = state.window
    decisions = state.traced = 0
    taken, total = np.uint64(0), np.uint64(len(pcm) + len(floats))
    while taken < total:
        count = min(np.uint64(BLOCK_SAMPLES) - state.filled, total - taken)
        if len(pcm):
            _copy(pcm, taken, count, INT16_SCALE, state)
        else:
            _copy(floats, taken, count, 1, state)
        taken += count
        if state.filled < BLOCK_SAMPLES:
            break

        if state.segmenter.now == 0:  # a step up from zeros would sound like a click
            for n in range(BLOCK_SAMPLES):
                window[n] = window[WINDOW_SAMPLES - 1 - n]
        _judge_block(state, weights[0])
        row = trace[state.traced]
        row.level, row.probability = state.level, state.probability
        segmenter.decide(state.segmenter, row)
        decisions += row.decision != segmenter.NOTHING
        state.traced += 1

        state.filled = 0
        for n in range(BLOCK_SAMPLES):
            window[n] = window[BLOCK_SAMPLES + n]
    return decisions


def _decide_all(segmenters: np.ndarray, trace: np.ndarray) -> None:
    """Run the segmenter alone over rows that already have their level and probability."""
    for index in range(len(trace)):
        segmenter.decide(segmenters[0], trace[index])


advance = entry_point(
    _advance,
    array_of(np.int16, readonly=True),
    array_of(np.float32, readonly=True),
    array_of(STATE),
    array_of(network.WEIGHTS),
    array_of(segmenter.TRACE),
)
decide_all = entry_point(_decide_all, array_of(segmenter.SEGMENTER), array_of(segmenter.TRACE))
