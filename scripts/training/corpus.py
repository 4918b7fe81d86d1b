"""The recordings that scenes are made from, and their split into training and validation."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar
from zlib import crc32

import numpy as np
import soundfile
import soxr

from scripts.training import labels
from vad.core.errors import VadError
from vad.core.timing import SAMPLE_RATE

T = TypeVar("T")
SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3"}
HELD_OUT_ONE_IN = 10
LARGEST_GROUP = 20  # files
SHORTEST_PAUSE = 30  # frames


@dataclass(frozen=True)
class Utterance:
    samples: np.ndarray  # scaled so that its speech has a power of 1
    tight: np.ndarray  # for each frame, whether it is speech
    teacher: np.ndarray


class Shelf(Generic[T]):
    """Things to draw at random. A long one comes up more often, but not in full proportion."""

    def __init__(self, things: Sequence[T], size: Callable[[T], float] = len) -> None:
        self.things = things
        self._ends = np.cumsum([size(thing) ** 0.5 for thing in things])

    def draw(self, rng: np.random.Generator) -> T:
        return self.things[np.searchsorted(self._ends, rng.uniform(0, self._ends[-1]))]


@dataclass(frozen=True)
class Corpus:
    speech: Shelf[Utterance]
    pauses: Shelf[np.ndarray]  # from the speech recordings: their rooms, breaths and clicks
    noise: Shelf[np.ndarray]
    music: Shelf[np.ndarray]
    rooms: Shelf[np.ndarray]


def load_corpus(data: Path, cache: Path, *, held_out: bool) -> Corpus:
    """Read one side of the split from the folders speech, noise, music and rooms in `data`."""
    speech, pauses = [], []
    for path, samples in _recordings(data / "speech", _speaker, held_out).items():
        teacher = labels.teacher_probabilities(path, samples, cache)
        tight = labels.tight_labels(samples, teacher)
        if not tight.any():
            continue
        frames = samples[: len(tight) * labels.FRAME].reshape(-1, labels.FRAME)
        frames = frames / frames[tight].std()
        speech.append(Utterance(frames.ravel(), tight, teacher))
        for first, last in labels.runs(teacher < 0.15):
            if last - first >= SHORTEST_PAUSE and frames[first:last].std() > 0:
                pauses.append(frames[first + 3 : last - 3].ravel())
    if not (speech and pauses):
        raise VadError(f"{data / 'speech'}: holds no speech, or none with pauses")
    return Corpus(
        Shelf(speech, lambda utterance: utterance.tight.sum()),
        Shelf(pauses),
        Shelf([*_recordings(data / "noise", _source, held_out).values()]),
        Shelf([*_recordings(data / "music", _source, held_out).values()]),
        Shelf([*_recordings(data / "rooms", None, held_out).values()]),
    )


def _speaker(path: Path) -> str:
    """1998-15444-0009 and spk1372_age21_23 both begin with their speaker."""
    return re.split("[-_]", path.stem)[0]


def _source(path: Path) -> str:
    """door_3 and door_4, or 1175-A and 1175-B, are takes of one sound."""
    return re.sub(r"([-_ ]?\d+|-[A-Z])$", "", path.stem)


def _recordings(
    folder: Path, group_of: Callable[[Path], str] | None, held_out: bool
) -> dict[Path, np.ndarray]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    if not paths:
        raise VadError(f"{folder}: holds no audio files ({', '.join(sorted(SUFFIXES))})")
    if group_of:
        sizes = Counter(map(group_of, paths))
        # Small groups first, in a fixed random order. A large one is a collection, not a source.
        groups = sorted(sizes, key=lambda name: (sizes[name] > LARGEST_GROUP, crc32(name.encode())))
        if len(groups) < 2:
            raise VadError(f"{folder}: its file names show one source; validation needs a second")
        validation = set(groups[: max(1, len(groups) // HELD_OUT_ONE_IN)])
        paths = [path for path in paths if (group_of(path) in validation) == held_out]
    recordings = {}
    for path in paths:
        try:
            frames, rate = soundfile.read(path, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise VadError(f"{path}: {error.error_string}") from None
        if frames.any():
            recordings[path] = soxr.resample(frames.mean(axis=1), rate, SAMPLE_RATE)
    return recordings
