"""Where to cut a recording into clips."""

import dataclasses
import math
from dataclasses import dataclass
from itertools import pairwise

from vad.core.config import Config
from vad.core.errors import ConfigError
from vad.core.events import Segment


@dataclass(frozen=True, kw_only=True)
class ClipOptions:
    """How segments become clips. Lengths are in seconds, and include the padding."""

    pad: float = 0.2  # audio kept on each side of the speech
    merge_to: float | None = None  # merge neighbours into clips of up to this length
    max_length: float | None = None  # cut longer clips at a pause; `max_speech` does so too

    def __post_init__(self) -> None:
        for name, seconds in vars(self).items():
            if seconds is not None and not 0 <= seconds < math.inf:
                raise ConfigError(f"{name} must be 0 seconds or more, not {seconds}")

    def longest_clip(self, config: Config) -> float:
        limits = (self.max_length, config.max_speech)
        return min((limit for limit in limits if limit is not None), default=math.inf)

    def detector_config(self, config: Config) -> Config:
        """Return settings under which the detector cuts speech short enough to be padded."""
        longest = self.longest_clip(config)
        if longest == math.inf:
            return config
        try:
            return dataclasses.replace(config, max_speech=longest - 2 * self.pad)
        except ConfigError:
            raise ConfigError(
                f"clips of at most {longest:g} s do not fit {self.pad:g} s of padding on each "
                f"side of min_speech, {config.min_speech:g} s"
            ) from None


def plan_clips(
    segments: list[Segment], duration: float, pad: float, merge_to: float = 0
) -> list[Segment]:
    """Pad the segments, neighbours sharing a short pause equally, and merge up to a length.

    >>> plan_clips([Segment(0, 1), Segment(1.5, 2)], duration=3, pad=0.5)
    [Segment(start=0, end=1.25), Segment(start=1.25, end=2.5)]
    """
    middles = [(before.end + after.start) / 2 for before, after in pairwise(segments)]
    limits = [0, *middles, duration]
    clips: list[Segment] = []
    for segment, (earliest, latest) in zip(segments, pairwise(limits), strict=False):
        start, end = max(earliest, segment.start - pad), min(latest, segment.end + pad)
        if clips and end - clips[-1].start <= merge_to:
            start = clips.pop().start
        clips.append(Segment(start, end))
    return clips
