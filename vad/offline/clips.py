"""Where to cut a recording into clips."""

import dataclasses
import math
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from vad.core.errors import ConfigError, VadError
from vad.core.events import Segment
from vad.core.settings.config import Config
from vad.core.settings.fields import require_known

if TYPE_CHECKING:  # `detect` plans clips too, and need not load the label formats
    from vad.offline.labels.model import Interval

ClipFormat = Literal["wav", "flac"]
CLIP_FORMATS: tuple[ClipFormat, ...] = get_args(ClipFormat)
RATES = range(1000, 384_001)  # Hz; lower ones are kHz typed by mistake


@dataclass(frozen=True, kw_only=True)
class ClipOptions:
    """How segments become clips. Lengths are in seconds, and include the padding."""

    pad: float = 0.2  # audio kept on each side of the speech
    merge_to: float | None = None  # merge neighbours into clips of up to this length
    max_length: float | None = None  # cut longer clips at a pause; `max_speech` does so too
    rate: int | None = None  # resample to this many Hz
    mono: bool = False  # mix the channels
    clip_format: ClipFormat = "wav"

    def __post_init__(self) -> None:
        require_known(self.clip_format, CLIP_FORMATS, "clip format")
        if self.rate is not None and not (isinstance(self.rate, Integral) and self.rate in RATES):
            raise ConfigError(f"rate must be from {RATES[0]} to {RATES[-1]} Hz, not {self.rate!r}")
        for name in ("pad", "merge_to", "max_length"):
            seconds = getattr(self, name)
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

    def spans(self, segments: list[Segment], duration: float, config: Config) -> list[Segment]:
        """Return the clips of the segments that `detector_config(config)` found."""
        merge_to = min(self.merge_to or 0, self.longest_clip(config))
        return plan_clips(segments, duration, self.pad, merge_to)


class Clip(NamedTuple):
    span: Segment
    text: str = ""
    tier: str = ""  # where the labels have several


def plan_clips(
    segments: list[Segment], duration: float, pad: float, merge_to: float = 0
) -> list[Segment]:
    """Pad the segments, neighbours sharing a short pause equally, and merge up to a length.

    >>> plan_clips([Segment(0, 1), Segment(1.5, 2)], duration=3, pad=0.5)
    [Segment(start=0.0, end=1.25), Segment(start=1.25, end=2.5)]
    """
    middles = [_tidy((before.end + after.start) / 2) for before, after in pairwise(segments)]
    limits = [0.0, *middles, duration]
    clips: list[Segment] = []
    for segment, (earliest, latest) in zip(segments, pairwise(limits), strict=False):
        start = max(earliest, _tidy(segment.start - pad))
        end = min(latest, _tidy(segment.end + pad))
        if clips and end - clips[-1].start <= merge_to:
            start = clips.pop().start
        clips.append(Segment(start, end))
    return clips


def _tidy(seconds: float) -> float:
    return round(seconds * 1e9) / 1e9  # so that 0.816 less 0.2 prints as 0.616


def plan_labelled_clips(
    labels: list[Interval], duration: float, options: ClipOptions
) -> list[Clip]:
    """Give each label, in order of time, a padded clip. Clips overlap only where labels do."""
    labels = [each for each in labels if each.start < duration and each.end > 0]
    longest = math.inf if options.max_length is None else options.max_length
    merge_to = min(options.merge_to or 0, longest)
    has_tiers = len({each.tier for each in labels if each.tier != each.text}) > 1
    clips: list[Clip] = []
    reached = -math.inf  # the latest end of a label so far
    for number, label in enumerate(labels):
        room = longest - (label.end - label.start)
        if room < 0:
            raise VadError(
                f"the label at {label.start:g} s is longer than --max-length, and its text cannot "
                "be divided; divide the label"
            )
        following = labels[number + 1].start if number + 1 < len(labels) else math.inf
        pad = min(options.pad, room / 2)
        # Padding takes half of a pause at most, so that it holds no words of another label.
        start = label.start - min(pad, max(0, label.start - reached) / 2)
        end = label.end + min(pad, max(0, following - label.end) / 2) * (label.end >= reached)
        reached = max(reached, label.end)
        span = Segment(max(0, start), min(duration, end))
        clip = Clip(span, label.transcript, label.tier if has_tiers else "")
        # A clip's text must cover all its speech, so never merge labels with and without text.
        if clips and (clips[-1].tier, bool(clips[-1].text)) == (clip.tier, bool(clip.text)):
            both = Segment(clips[-1].span.start, max(clips[-1].span.end, span.end))
            if both.duration <= merge_to:
                clip = Clip(both, f"{clips.pop().text} {clip.text}".strip(), clip.tier)
        clips.append(clip)
    return clips
