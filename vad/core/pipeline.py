"""The compiled path from samples to decisions: resampler, blocks, extractor, mixture, segmenter.

Every block is copied into one buffer and worked on alone, so its arithmetic cannot depend on
how the audio was cut into chunks.
"""

from typing import TYPE_CHECKING

import numpy as np

from vad.core import energy, gmm, loudness, segmenter
from vad.core.intake.resampling import polyphase
from vad.core.intake.samples import INT16_SCALE, is_usable
from vad.core.jit import (
    CACHE_LINE,
    Record,
    array_of,
    entry_point,
    intrinsic,
    kernel,
    new_record,
    struct,
)
from vad.core.settings.config import Config
from vad.core.speech import network
from vad.core.timing import BLOCK_SAMPLES, SILENT_LEVEL, WINDOW_SAMPLES

if TYPE_CHECKING:
    from vad.core.jit.instructions import Array, Instructions

# Unsigned indices spare numba the test for negative ones, which stops vectorisation.
_BLOCK = np.uint64(BLOCK_SAMPLES)
_ROOM = np.uint64(8 * BLOCK_SAMPLES)  # reading samples right after writing them stalls

UNUSABLE = -1  # what `advance` returns on meeting a sample that is not a number
# A chunk up to this long is then refused before any of it is heard.
ONE_PIECE = min(int(_ROOM - _BLOCK), polyphase.FREE_SAMPLES)

STATE = struct(
    buffer=(np.float32, int(_BLOCK + _ROOM)),  # the last block measured, then new samples
    network=network.NETWORK,
    loudness=loudness.LOUDNESS,
    filled=np.uint64,  # new samples
    traced=np.int64,  # rows written by the last call
    silent_blocks=np.int64,  # of digital silence, in a row
    level=np.float64,
    probability=np.float64,
    uses_network=np.bool_,
    adapt=np.bool_,
    background=energy.BACKGROUND,
    mixture=gmm.MIXTURE,
    segmenter=segmenter.SEGMENTER,
    resampler=polyphase.RESAMPLER,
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
    loudness.start_loudness(state["loudness"], config.min_level)
    segmenter.start_segmenter(state["segmenter"], config)
    return states


def _advance(
    pcm: np.ndarray,
    floats: np.ndarray,
    states: np.ndarray,
    filter_weights: np.ndarray,
    weights: np.ndarray,
    trace: np.ndarray,
) -> int:
    """Fill a row of `trace` for each block that the samples complete, and count the decisions.

    One of `pcm` and `floats` is empty: both kinds then run the very same machine code.
    `filter_weights` is empty for audio at 16 kHz.
    """
    state, resampler = states[0], states[0].resampler
    state.traced = 0
    taken, total = np.uint64(0), np.uint64(len(pcm) + len(floats))
    was_full = False  # if so, the resampler may have more to give
    while taken < total or was_full:
        free = state.buffer[_BLOCK + state.filled :]
        target = resampler.input[resampler.held :] if len(filter_weights) else free
        count = min(np.uint64(len(target)), total - taken)
        if len(pcm):
            _copy(pcm, taken, count, INT16_SCALE, target)
        elif not _copy(floats, taken, count, 1, target):
            return UNUSABLE
        taken += count
        if len(filter_weights):
            resampler.held += count
            count = np.uint64(polyphase.resample(resampler, filter_weights, free))
        state.filled += count
        was_full = state.filled == _ROOM
        if state.filled >= _BLOCK:
            _measure_blocks(state, weights[0], trace, floats[taken:])

    decisions = 0
    for index in range(state.traced):  # apart from the extractor, whose work it would hold up
        row = trace[index]
        _judge(state, weights[0].outputs if state.uses_network else 1, row)
        segmenter.decide(state.segmenter, row)
        decisions += row.decision != segmenter.NOTHING
    return decisions


@kernel
def _copy(samples: np.ndarray, first: int, count: int, scale: float, target: np.ndarray) -> bool:
    """Copy samples, and say whether all are usable: a second pass costs a sixth."""
    usable = np.int32(0)  # a count, as vectors of booleans must be packed at every step
    for n in range(count):
        sample = np.float32(scale) * np.float32(samples[first + n])
        target[n] = sample
        usable = np.int32(usable + is_usable(sample))
    return bool(usable == np.int32(count))


@kernel
def _measure_blocks(state: Record, weights: Record, trace: np.ndarray, coming: np.ndarray) -> None:
    """Trace the levels of each whole block in the buffer, and keep what the next one needs."""
    buffer, whole = state.buffer, state.filled // _BLOCK
    if state.segmenter.now + state.traced == 0:  # a step up from zeros would sound like a click
        for n in range(BLOCK_SAMPLES):
            buffer[n] = buffer[WINDOW_SAMPLES - 1 - n]
    for block in range(whole):
        if len(coming):
            _fetch_block(coming[block * _BLOCK :])
        window, row = buffer[block * _BLOCK :], trace[state.traced]
        power = energy.filtered_power(window)
        if power <= energy.SILENT_POWER:
            row.levels[0] = SILENT_LEVEL
        elif state.uses_network:
            network.judge(window, weights, state.network, row.levels)
        else:
            row.levels[0] = energy.decibels(power)
        row.is_loud_enough = loudness.is_loud_enough(state.loudness, window[_BLOCK:])
        state.traced += 1
    state.filled %= _BLOCK
    for n in range(_BLOCK + state.filled):
        buffer[n] = buffer[whole * _BLOCK + n]


@intrinsic
def _fetch_block(code: Instructions, floats: Array) -> None:
    """Have a block of a long array read from memory while an earlier one is worked on."""
    for position in range(0, BLOCK_SAMPLES, CACHE_LINE // 4):
        code.prefetch(floats, position)


@kernel
def _judge(state: Record, outputs: int, row: Record) -> None:
    """Turn a row's levels into probabilities. The mixture learns from the latest block's."""
    judgement, level = row.judgement, row.levels[0]
    if level <= SILENT_LEVEL:
        state.silent_blocks += 1
        energy.hear_silence(state.background)
        judgement.outputs, judgement.probabilities[0] = 1, 0
    else:
        state.silent_blocks, offset = 0, 0.0
        if not state.uses_network:
            energy.hear_level(state.background, level)
            offset = state.background.level
        judgement.outputs = outputs
        probability = 0.0
        for lag in range(outputs - 1, -1, -1):
            probability = gmm.posterior(state.mixture, row.levels[lag] - offset)
            judgement.probabilities[lag] = probability if row.is_loud_enough else 0
        if state.adapt:
            gmm.learn(state.mixture, level - offset, probability)
    state.level = judgement.level = level
    state.probability = judgement.probabilities[0]


def _decide_all(segmenters: np.ndarray, trace: np.ndarray) -> None:
    """Run the segmenter alone over rows that already have their judgement."""
    for index in range(len(trace)):
        segmenter.decide(segmenters[0], trace[index])


advance = entry_point(
    _advance,
    array_of(np.int16, readonly=True),
    array_of(np.float32, readonly=True),
    array_of(STATE),
    array_of(np.float32, 3),
    array_of(network.WEIGHTS),
    array_of(segmenter.TRACE),
)
decide_all = entry_point(_decide_all, array_of(segmenter.SEGMENTER), array_of(segmenter.TRACE))
