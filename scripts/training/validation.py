"""Test recordings made from the speakers and noises that training never hears."""

from typing import NamedTuple

import numpy as np

from scripts.training.acoustics import gain, normalised, seconds
from scripts.training.corpus import Corpus
from scripts.training.labels import FRAME, runs
from vad.core.events import Segment
from vad.core.timing import SAMPLE_RATE

BEFORE, AFTER = 2, 1  # seconds of noise around the speech
SPEECH_LEVEL = gain(-30)


class Labelled(NamedTuple):
    samples: np.ndarray
    speech: list[Segment]


def sentences_in_noise(corpus: Corpus, snrs: tuple[float, ...] = (0, 5, 10)) -> list[Labelled]:
    """Set each sentence in noise, at each signal-to-noise ratio in turn."""
    rng = np.random.default_rng(0)
    scenes = []
    for index, utterance in enumerate(corpus.speech.things):
        phrases = runs(utterance.tight) * FRAME
        first, last = phrases[0, 0], phrases[-1, 1]
        noise = corpus.noise.draw(rng)
        samples = in_noise(utterance.samples[first:last], noise, snrs[index % len(snrs)])
        spans = (phrases - first) / SAMPLE_RATE + BEFORE
        scenes.append(Labelled(samples, [Segment(*span) for span in spans.tolist()]))
    return scenes


def in_noise(speech: np.ndarray, noise: np.ndarray, snr: float) -> np.ndarray:
    """Mix speech into a looped noise, the ratio being over the whole of the speech."""
    padded = np.pad(normalised(speech), (seconds(BEFORE), seconds(AFTER)))
    return SPEECH_LEVEL * (padded + gain(-snr) * normalised(np.resize(noise, len(padded))))
