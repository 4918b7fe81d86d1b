"""The labelled audio that accuracy is measured on."""

import io
import itertools
import subprocess
from pathlib import Path

import numpy as np
import soundfile
import soxr

from scripts.training.corpus import Corpus
from scripts.training.validation import BEFORE, Labelled, in_noise
from vad.core.events import Segment
from vad.core.timing import SAMPLE_RATE
from vad.offline.references import read_speech

WORDS = ["yes", "no", "stop", "go", "up", "off", "on", "two", "eight", "left", "back", "hey"]
VOICES = ["en-us", "en-gb", "en-us+f3", "en-gb+f4", "en-gb-scotland+m3", "en-029+f2"]
LONGEST_WORD = 0.3  # seconds
WORD_SNR = 10  # dB


def recordings(folder: Path) -> list[Labelled]:
    """Read a folder's 16 kHz audio. A file with no .txt beside it holds no speech."""
    found = []
    for path in sorted(set(folder.iterdir()) - set(folder.glob("*.txt"))):
        labels = path.with_suffix(".txt")
        samples = soundfile.read(path, dtype="float32")[0]
        found.append(Labelled(samples, read_speech(labels) if labels.exists() else []))
    return found


def short_words(corpus: Corpus) -> list[Labelled]:
    """Have espeak-ng say words, and set those that are short enough in noise."""
    rng = np.random.default_rng(0)
    scenes = []
    for word, voice, pace in itertools.product(WORDS, VOICES, ["200", "260"]):
        command = ["espeak-ng", "--stdout", "-v", voice, "-s", pace, word]
        spoken, rate = soundfile.read(io.BytesIO(subprocess.check_output(command)), dtype="float32")
        audible = np.flatnonzero(np.abs(spoken) > 0.02 * np.abs(spoken).max())
        spoken = soxr.resample(spoken[audible[0] : audible[-1]], rate, SAMPLE_RATE)
        if (duration := len(spoken) / SAMPLE_RATE) < LONGEST_WORD:
            samples = in_noise(spoken, corpus.noise.draw(rng), WORD_SNR)
            scenes.append(Labelled(samples, [Segment(BEFORE, BEFORE + duration)]))
    return scenes
