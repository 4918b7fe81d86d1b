"""From probabilities to the boundaries of speech, one block at a time.

Each block brings a probability for itself, and may bring better ones for the few before it. Those
few are still open. The segmenter keeps the state that the older, settled blocks left, and goes over
the open ones again from there. It never waits for hindsight: it decides as soon as its best
estimate has lasted long enough, and a decision settles every block so far.
"""

import math

import numpy as np

from vad.core.events import Event, Reason, Silence, Speech
from vad.core.jit import Record, kernel, struct
from vad.core.settings.config import Config
from vad.core.timing import BLOCK_SECONDS, MOST_OUTPUTS, block_time

RELEASE = 0.7  # an active stretch lasts until the probability falls below this share of threshold
CUT_SEARCH_SECONDS = 3  # a talker pauses within this time, and a cut is backdated no further
# A cut goes by the level of the last few blocks, or it would take a stop inside a word for a pause.
RECENT_KEPT = 0.75
NEVER = 2**62  # blocks

NOTHING, START, END, CUT = range(4)  # what a block decides

# All that the segmenter needs of a block, so settings can be tried again on these alone.
JUDGEMENT = struct(
    level=np.float32,
    probabilities=(np.float32, MOST_OUTPUTS),  # of this block, then of each one before it
    outputs=np.int32,  # how many of those there are
)
# One row for each block: what the detector made of it.
TRACE = struct(
    levels=(np.float32, MOST_OUTPUTS),
    is_loud_enough=np.bool_,
    judgement=JUDGEMENT,
    decision=np.int32,
    boundary=np.int64,
)

_STRETCH = struct(active=np.bool_, since=np.int64)  # `active` is the probability after hysteresis
SEGMENTER = struct(
    threshold=np.float64,
    min_speech=np.int64,  # this and all times below are in blocks
    min_silence=np.int64,
    max_speech=np.int64,
    cut_search=np.int64,
    now=np.int64,
    latest=_STRETCH,  # by the best estimate of every block so far
    settled=_STRETCH,  # before the open blocks
    open_blocks=np.int64,
    speaking=np.bool_,
    start=np.int64,
    recent_level=np.float64,
    weakest_at=np.int64,
    weakest_level=np.float64,
)


def levels_of(judgements: np.ndarray) -> np.ndarray:
    return judgements["level"].astype(float)


def probabilities_of(judgements: np.ndarray) -> np.ndarray:
    """Return each block's probability as it was first judged, without hindsight."""
    return judgements["probabilities"][:, 0].astype(float)


def blocks(seconds: float) -> float:
    return round(seconds / BLOCK_SECONDS, 6)  # so that 0.112 s is 7 blocks, not a hair more


def set_min_silence(segmenter: Record, seconds: float) -> None:
    segmenter["min_silence"] = math.ceil(blocks(seconds))


def start_segmenter(segmenter: Record, config: Config) -> None:
    longest = NEVER if config.max_speech is None else math.floor(blocks(config.max_speech))
    segmenter["threshold"] = config.threshold
    segmenter["min_speech"] = math.ceil(blocks(config.min_speech))
    set_min_silence(segmenter, config.min_silence)
    segmenter["max_speech"] = longest
    segmenter["cut_search"] = min(longest // 2, math.floor(blocks(CUT_SEARCH_SECONDS)))
    segmenter["weakest_level"] = math.inf


@kernel
def decide(segmenter: Record, row: Record) -> None:
    """Take the judgement in a row of the trace, and write its decision there."""
    level, latest = row.judgement.level, segmenter.latest
    unrevised_since = latest.since
    _revise(segmenter, row.judgement)
    segmenter.now += 1
    # Hindsight may take back a blip, and so join two stretches whose event is then overdue. That
    # event is dated no further back than its wait, so that none comes later than the settings say.
    if latest.since < unrevised_since:
        wait = segmenter.min_silence if segmenter.speaking else segmenter.min_speech
        latest.since = max(latest.since, segmenter.now - max(wait, MOST_OUTPUTS))
    segmenter.recent_level = level + RECENT_KEPT * (segmenter.recent_level - level)
    lasted = segmenter.now - latest.since

    row.decision = NOTHING
    if not segmenter.speaking:
        if latest.active and lasted >= segmenter.min_speech:
            # Hindsight may reach further back than a very short max_speech allows.
            _mark(segmenter, row, START, max(latest.since, segmenter.now - segmenter.max_speech))
    elif not latest.active and lasted >= segmenter.min_silence:
        _mark(segmenter, row, END, latest.since)
    else:
        _limit_length(segmenter, row)


@kernel
def _revise(segmenter: Record, judgement: Record) -> None:
    """Go over the open blocks and the new one, oldest first."""
    latest, settled = segmenter.latest, segmenter.settled
    if segmenter.open_blocks >= judgement.outputs:  # digital silence judges no earlier block
        _settle(segmenter)
    latest.active, latest.since = settled.active, settled.since
    oldest = segmenter.open_blocks
    segmenter.open_blocks += 1
    for lag in range(oldest, -1, -1):
        bar = segmenter.threshold * (RELEASE if latest.active else 1.0)
        if (judgement.probabilities[lag] >= bar) != latest.active:
            latest.active, latest.since = not latest.active, segmenter.now - lag
        if lag == judgement.outputs - 1:  # nothing will judge this block again
            settled.active, settled.since = latest.active, latest.since
            segmenter.open_blocks = lag


@kernel
def _settle(segmenter: Record) -> None:
    segmenter.settled.active = segmenter.latest.active
    segmenter.settled.since = segmenter.latest.since
    segmenter.open_blocks = 0


@kernel
def _limit_length(segmenter: Record, row: Record) -> None:
    left = segmenter.max_speech - (segmenter.now - segmenter.start)
    if left < segmenter.cut_search and segmenter.recent_level <= segmenter.weakest_level:
        segmenter.weakest_level = segmenter.recent_level
        segmenter.weakest_at = segmenter.now - 1
    if left > 0:
        return
    if not segmenter.latest.active and segmenter.latest.since <= segmenter.weakest_at:
        _mark(segmenter, row, END, segmenter.latest.since)  # no speech follows the cut so far
    else:
        _mark(segmenter, row, CUT, segmenter.weakest_at)


@kernel
def _mark(segmenter: Record, row: Record, decision: int, boundary: int) -> None:
    row.decision = decision
    row.boundary = boundary
    segmenter.speaking = decision != END
    segmenter.start = boundary
    segmenter.weakest_level = math.inf
    _settle(segmenter)


def earliest_start(segmenter: Record) -> float:
    """Return the earliest time that a later `Speech` event can have."""
    if not segmenter["speaking"]:
        active, since = segmenter["settled"].item()
        block = since if active else segmenter["now"] - segmenter["open_blocks"]
    else:
        block = segmenter["weakest_at" if segmenter["weakest_level"] < math.inf else "now"]
    return block_time(int(block))


def pause(segmenter: Record) -> float:
    """Return how long the voice in open speech has been still, by the best estimate so far."""
    active, since = segmenter["latest"].item()
    if active or not segmenter["speaking"]:
        return 0.0
    return block_time(int(segmenter["now"]) - since)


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
        decisions, boundaries = (rows[name][deciding].tolist() for name in ("decision", "boundary"))
        for index, decision, boundary in zip(deciding.tolist(), decisions, boundaries, strict=True):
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
        active, since = segmenter["latest"].item()
        end = now if active else since
        segmenter["latest"] = segmenter["settled"] = False, now
        segmenter["speaking"], segmenter["open_blocks"] = False, 0
        self.speech_start = None
        return [] if start is None else [Silence(block_time(end), block_time(now), start, reason)]
