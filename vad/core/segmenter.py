"""From probabilities to the boundaries of speech, one block at a time."""

import math

import numpy as np

from vad.core.config import Config
from vad.core.events import Event, Reason, Silence, Speech
from vad.core.jit import Record, kernel, struct
from vad.core.timing import BLOCK_SECONDS, block_time

RELEASE = 0.7  # an active stretch lasts until the probability falls below this share of threshold
CUT_SEARCH_SECONDS = 3  # a talker pauses within this time, and a cut is backdated no further
# A cut goes by the level of the last few blocks, or it would take a stop inside a word for a pause.
RECENT_KEPT = 0.75
NEVER = 2**62  # blocks

NOTHING, START, END, CUT = range(4)  # what a block decides

# One row for each block: what the detector made of it.
TRACE = struct(level=np.float64, probability=np.float64, decision=np.int64, boundary=np.int64)

SEGMENTER = struct(
    threshold=np.float64,
    min_speech=np.int64,  # this and all times below are in blocks
    min_silence=np.int64,
    max_speech=np.int64,
    cut_search=np.int64,
    now=np.int64,
    active=np.bool_,  # the probability after hysteresis
    changed_at=np.int64,  # when `active` last changed
    speaking=np.bool_,
    start=np.int64,
    recent_level=np.float64,
    weakest_at=np.int64,
    weakest_level=np.float64,
)


def start_segmenter(segmenter: Record, config: Config) -> None:
    def blocks(seconds: float) -> float:
        return round(seconds / BLOCK_SECONDS, 6)  # so that 0.112 s is 7 blocks, not a hair more

    longest = NEVER if config.max_speech is None else math.floor(blocks(config.max_speech))
    segmenter["threshold"] = config.threshold
    segmenter["min_speech"] = math.ceil(blocks(config.min_speech))
    segmenter["min_silence"] = math.ceil(blocks(config.min_silence))
    segmenter["max_speech"] = longest
    segmenter["cut_search"] = min(longest // 2, math.floor(blocks(CUT_SEARCH_SECONDS)))
    segmenter["weakest_level"] = math.inf


@kernel
def decide(segmenter: Record, row: Record) -> None:
    """Take the level and probability in a row of the trace, and write its decision there."""
    active = row.probability >= segmenter.threshold * (RELEASE if segmenter.active else 1.0)
    if active != segmenter.active:
        segmenter.active = active
        segmenter.changed_at = segmenter.now
    segmenter.now += 1
    segmenter.recent_level = row.level + RECENT_KEPT * (segmenter.recent_level - row.level)
    lasted = segmenter.now - segmenter.changed_at

    row.decision = NOTHING
    if not segmenter.speaking:
        if active and lasted >= segmenter.min_speech:
            _mark(segmenter, row, START, segmenter.changed_at)
    elif not active and lasted >= segmenter.min_silence:
        _mark(segmenter, row, END, segmenter.changed_at)
    else:
        _limit_length(segmenter, row)


@kernel
def _limit_length(segmenter: Record, row: Record) -> None:
    left = segmenter.max_speech - (segmenter.now - segmenter.start)
    if left < segmenter.cut_search and segmenter.recent_level <= segmenter.weakest_level:
        segmenter.weakest_level = segmenter.recent_level
        segmenter.weakest_at = segmenter.now - 1
    if left > 0:
        return
    if not segmenter.active and segmenter.changed_at <= segmenter.weakest_at:
        _mark(segmenter, row, END, segmenter.changed_at)  # no speech follows the cut so far
    else:
        _mark(segmenter, row, CUT, segmenter.weakest_at)


@kernel
def _mark(segmenter: Record, row: Record, decision: int, boundary: int) -> None:
    row.decision = decision
    row.boundary = boundary
    segmenter.speaking = decision != END
    segmenter.start = boundary
    segmenter.weakest_level = math.inf


def earliest_start(segmenter: Record) -> float:
    """Return the earliest time that a later `Speech` event can have."""
    if not segmenter["speaking"]:
        block = segmenter["changed_at" if segmenter["active"] else "now"]
    else:
        block = segmenter["weakest_at" if segmenter["weakest_level"] < math.inf else "now"]
    return block_time(int(block))


class Reporter:
    """Turns a segmenter's decisions into events."""

    def __init__(self, segmenter: Record) -> None:
        self._segmenter = segmenter
        self.speech_start: float | None = None

    def events(self, rows: np.ndarray) -> list[Event]:
        """Return the events in the rows that the segmenter has just decided."""
        events: list[Event] = []
        first_block = int(self._segmenter["now"]) - len(rows)
        (deciding,) = (rows["decision"] != NOTHING).nonzero()
        for index, (_, _, decision, boundary) in zip(
            deciding.tolist(), rows.take(deciding).tolist(), strict=True
        ):
            time, decided = block_time(boundary), block_time(first_block + index + 1)
            if self.speech_start is not None:
                reason: Reason = "max_speech" if decision == CUT else "quiet"
                events.append(Silence(time, decided, self.speech_start, reason))
                self.speech_start = None
            if decision != END:
                events.append(Speech(time, decided))
                self.speech_start = time
        return events

    def close(self, reason: Reason) -> list[Event]:
        """End open speech now, and forget a sound that was still too short to count."""
        segmenter, start = self._segmenter, self.speech_start
        now = int(segmenter["now"])
        end = now if segmenter["active"] else int(segmenter["changed_at"])
        segmenter["speaking"] = segmenter["active"] = False
        self.speech_start = None
        return [] if start is None else [Silence(block_time(end), block_time(now), start, reason)]
