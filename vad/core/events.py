"""What the detector reports. Times are seconds on the input's own timeline."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Reason = Literal["quiet", "max_speech", "end_of_input", "input_lost", "paused", "shutdown"]


@dataclass(frozen=True, slots=True)
class Speech:
    """Speech began at `time`; the block that ends at `decided` settled it."""

    time: float
    decided: float


@dataclass(frozen=True, slots=True)
class Silence:
    """The speech that began at `start` ended at `time`; this was settled at `decided`."""

    time: float
    decided: float
    start: float
    reason: Reason


Event = Speech | Silence


@dataclass(frozen=True, slots=True, order=True)
class Segment:
    """A stretch of speech."""

    start: float
    end: float

    @property
    def duration(self) -> float:
        return self.end - self.start


def segments_of(events: Iterable[Event]) -> list[Segment]:
    """Return the segments that these events close."""
    return [Segment(event.start, event.time) for event in events if isinstance(event, Silence)]
