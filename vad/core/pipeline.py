"""The compiled path from samples to decisions: blocks, extractor, mixture, segmenter.

Every block is copied into one window and worked on there, so its arithmetic cannot depend on
how the audio was cut into chunks.
"""

import numpy as np

from vad.core import energy, gmm, segmenter
from vad.core.config import Config
from vad.core.jit import Record, array_of, entry_point, kernel, struct
from vad.core.samples import INT16_SCALE, all_usable
from vad.core.timing import BLOCK_SAMPLES, SILENT_LEVEL, WINDOW_SAMPLES

UNUSABLE = -1  # what `advance` returns, with nothing changed, for samples that are not numbers

STATE = struct(
    window=(np.float32, WINDOW_SAMPLES),
    filled=np.uint64,  # samples so far in the window's last block
    traced=np.int64,  # rows written by the last call
    level=np.float64,
    probability=np.float64,
    adapt=np.bool_,
    background=energy.BACKGROUND,
    mixture=gmm.MIXTURE,
    segmenter=segmenter.SEGMENTER,
)


def new_state(config: Config) -> np.ndarray:
    states = np.zeros(1, STATE)
    state = states[0]
    state["level"] = SILENT_LEVEL
    state["adapt"] = config.adapt
    energy.start_background(state["background"])
    gmm.start_mixture(state["mixture"], energy.PRIOR)
    segmenter.start_segmenter(state["segmenter"], config)
    return states


@kernel
def _invent_past(window: np.ndarray) -> None:
    """Mirror the first block, because a step up from zeros would sound like a click."""
    for n in range(BLOCK_SAMPLES):
        window[n] = window[WINDOW_SAMPLES - 1 - n]


@kernel
def _judge_block(state: Record) -> None:
    power = energy.filtered_power(state.window)
    if power <= energy.SILENT_POWER:
        energy.hear_silence(state.background)
        state.level = SILENT_LEVEL
        state.probability = 0.0
        return
    state.level = energy.decibels(power)
    energy.hear_level(state.background, state.level)
    above_background = state.level - state.background.level
    state.probability = gmm.posterior(state.mixture, above_background)
    if state.adapt:
        gmm.learn(state.mixture, above_background, state.probability)


def _advance(samples: np.ndarray, states: np.ndarray, trace: np.ndarray) -> int:
    """Fill a row of `trace` for each block that `samples` complete; count the decisions."""
    is_pcm = samples.itemsize == 2
    if not (is_pcm or all_usable(samples)):
        return UNUSABLE
    scale = np.float32(INT16_SCALE if is_pcm else 1)
    state = states[0]
    window = state.window
    decisions = state.traced = 0
    # Unsigned indices spare numba the test for negative ones, which stops vectorisation.
    taken, total, block = np.uint64(0), np.uint64(len(samples)), np.uint64(BLOCK_SAMPLES)
    while taken < total:
        count = min(block - state.filled, total - taken)
        free = block + state.filled
        for n in range(count):
            window[free + n] = scale * np.float32(samples[taken + n])
        taken += count
        state.filled += count
        if state.filled < block:
            break

        if state.segmenter.now == 0:
            _invent_past(window)
        _judge_block(state)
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


_TRACE = array_of(segmenter.TRACE)
advance = {
    np.dtype(kind): entry_point(_advance, array_of(kind, readonly=True), array_of(STATE), _TRACE)
    for kind in (np.int16, np.float32)
}
decide_all = entry_point(_decide_all, array_of(segmenter.SEGMENTER), _TRACE)
