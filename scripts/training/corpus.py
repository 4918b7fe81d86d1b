"""The recordings that scenes are made from, and their split into training and validation."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
import soundfile
import soxr
from scipy import signal

from scripts.training import labels, teachers
from scripts.training.teachers import FRAME
from vad.core.errors import VadError
from vad.core.timing import SAMPLE_RATE

SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3"}
HELD_OUT_ONE_IN = 10
LARGEST_GROUP = 20  # files
SHORTEST_PAUSE, LONGEST_WORD = 30, 90  # frames
SHORTEST_RECORDING = 4 * FRAME  # samples
# In some recordings rumble outweighs the voice, which would be mixed in far too faintly.
_ABOVE_RUMBLE = signal.butter(3, 65, "high", fs=SAMPLE_RATE, output="sos")


@dataclass(frozen=True)
class Utterance:
    samples: np.ndarray  # scaled so that its speech has a power of 1
    tight: np.ndarray  # for each frame, whether it is speech
    teacher: np.ndarray

    def __len__(self) -> int:
        return int(self.tight.sum())


class Shelf[T]:
    """Things to draw at random, by the files that they came from.

    A long thing comes up more often, and so does a large folder, but neither in full proportion.
    """

    def __init__(self, things: Mapping[Path, T], size: Callable[..., float] = len) -> None:
        self.things = list(things.values())
        folders = np.unique([*map(_folder, things)], return_inverse=True)[1]
        sizes = np.array([size(thing) for thing in self.things], float)
        shares = np.sqrt(np.bincount(folders, sizes)) / np.bincount(folders, np.sqrt(sizes))
        self._ends = np.cumsum(np.sqrt(sizes) * shares[folders])

    def __len__(self) -> int:
        return len(self.things)

    def draw(self, rng: np.random.Generator) -> T:
        return self.things[np.searchsorted(self._ends, rng.uniform(0, self._ends[-1]))]


@dataclass(frozen=True)
class Corpus:
    speech: Shelf[Utterance]
    words: Shelf[Utterance]  # the speech recordings that hold one short word; may be empty
    conversation: Shelf[Utterance]  # may be empty
    pauses: Shelf[np.ndarray]  # from the speech recordings: their rooms, breaths and clicks
    noise: Shelf[np.ndarray]
    voices: Shelf[np.ndarray]  # the noises that tempt the teachers, such as coughs; may be empty
    music: Shelf[np.ndarray]
    rooms: Shelf[np.ndarray]


def load_corpus(data: Path, cache: Path, *, held_out: bool) -> Corpus:
    """Read one side of the split from `data`. Its folder `conversation` may be missing."""
    music = _recordings(data / "music", _source, held_out)
    rooms = _recordings(data / "rooms", None, held_out)
    noise, voices = _noises(_recordings(data / "noise", _source, held_out), cache)
    speech = _utterances(_recordings(data / "speech", _speaker, held_out), cache)
    pauses = {
        path.with_name(f"{path.name} {index}"): pause
        for path, utterance in speech.items()
        for index, pause in enumerate(_pauses(utterance))
    }
    if not pauses:
        raise VadError(f"{data / 'speech'}: holds no speech, or none with pauses")
    if not noise:
        raise VadError(f"{data / 'noise'}: holds nothing but speech")
    conversation = {}
    if (data / "conversation").exists():
        conversation = _utterances(_recordings(data / "conversation", _call, held_out), cache)
    words = {path: u for path, u in speech.items() if np.ptp(u.tight.nonzero()) < LONGEST_WORD}
    return Corpus(
        speech=Shelf(speech),
        words=Shelf(words),
        conversation=Shelf(conversation),
        pauses=Shelf(pauses),
        noise=Shelf(noise),
        voices=Shelf(voices),
        music=Shelf(music),
        rooms=Shelf(rooms),
    )


def _utterances(recordings: dict[Path, np.ndarray], cache: Path) -> dict[Path, Utterance]:
    utterances = {}
    for path, samples in recordings.items():
        teacher = teachers.speech_probabilities(path, samples, cache).mean(axis=0)
        tight = labels.tight_labels(samples, teacher)
        if tight.any():
            frames = signal.sosfiltfilt(_ABOVE_RUMBLE, samples[: len(tight) * FRAME])
            frames = frames.astype(np.float32).reshape(-1, FRAME)
            utterances[path] = Utterance((frames / frames[tight].std()).ravel(), tight, teacher)
    return utterances


def _pauses(utterance: Utterance) -> Iterator[np.ndarray]:
    frames = utterance.samples.reshape(-1, FRAME)
    for first, last in labels.runs(utterance.teacher < 0.3):
        if last - first >= SHORTEST_PAUSE and frames[first + 3 : last - 3].std() > 0:
            yield frames[first + 3 : last - 3].ravel()


def _noises(
    recordings: dict[Path, np.ndarray], cache: Path
) -> tuple[dict[Path, np.ndarray], dict[Path, np.ndarray]]:
    """Return the recordings without a stray word, and those of them that are like a voice."""
    noise, voices = {}, {}
    for path, samples in recordings.items():
        opinions = teachers.speech_probabilities(path, samples, cache)
        if not labels.holds_a_word(opinions):
            noise[path] = samples
            if labels.is_like_a_voice(opinions):
                voices[path] = samples
    return noise, voices


def _speaker(path: Path) -> str:
    """1998-15444-0009 and spk1372_age21_23 both begin with their speaker."""
    return re.split("[-_]", path.stem)[0]


def _source(path: Path) -> str:
    """door_3 and door_4, or 1175-A and 1175-B, are takes of one sound."""
    return re.sub(r"([-_ ]?\d+|-[A-Z])$", "", path.stem)


def _call(path: Path) -> str:
    """0a1-agent and 0a1-caller are sides of one call, and farm_1 and farm_2 parts of one talk."""
    return _source(path).split("-")[0]


def _recordings(
    folder: Path, group_of: Callable[[Path], str] | None, held_out: bool
) -> dict[Path, np.ndarray]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    if not paths:
        raise VadError(f"{folder}: holds no audio files ({', '.join(sorted(SUFFIXES))})")
    if group_of:
        validation = _held_out(paths, group_of)
        if not validation:
            raise VadError(f"{folder}: its file names show one source; validation needs a second")
        paths = [path for path in paths if (path in validation) == held_out]
    with ThreadPoolExecutor() as decoders:
        recordings = dict(zip(paths, decoders.map(read_samples, paths), strict=True))
    usable = {path: x for path, x in recordings.items() if len(x) >= SHORTEST_RECORDING and x.any()}
    if not usable:
        side = "validation" if held_out else "training"
        shortest = f"{SHORTEST_RECORDING / SAMPLE_RATE:g} s"
        raise VadError(f"{folder}: its files for {side} are all silent or shorter than {shortest}")
    return usable


def read_samples(path: Path) -> np.ndarray:
    """Return a recording as 16 kHz mono."""
    try:
        frames, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise VadError(f"{path}: {error.error_string}") from None
    if not np.isfinite(frames).all():
        raise VadError(f"{path}: holds NaN or infinite samples")
    return soxr.resample(frames.mean(axis=1), rate, SAMPLE_RATE)


def _held_out(paths: list[Path], group_of: Callable[[Path], str]) -> set[Path]:
    """Return the files of a tenth of the groups in each folder, or else in all folders together."""

    def tenth(files: Iterable[Path], least_groups: int) -> list[str]:
        sizes = Counter(map(group_of, files))
        # Small groups first, in a fixed random order. A large one is a collection, not a source.
        groups = sorted(sizes, key=lambda name: (sizes[name] > LARGEST_GROUP, crc32(name.encode())))
        return (
            groups[: max(1, len(groups) // HELD_OUT_ONE_IN)] if len(groups) >= least_groups else []
        )

    folders = itertools.groupby(sorted(paths, key=_folder), _folder)
    chosen = {group for _, files in folders for group in tenth(files, 3)} or set(tenth(paths, 2))
    return {path for path in paths if group_of(path) in chosen}


def _folder(path: Path) -> str:
    return str(path.parent)
