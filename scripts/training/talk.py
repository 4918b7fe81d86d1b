"""Tracks of talk, made from read speech: turns, overlaps, short words, near and far talkers."""

import numpy as np
from numpy.random import Generator

from scripts.training import acoustics as sound
from scripts.training.acoustics import TRACK, TRACK_BLOCKS, gain, log_uniform, seconds
from scripts.training.corpus import Corpus, Utterance
from scripts.training.labels import FRAME, bridged, runs
from vad.core.timing import BLOCK_SAMPLES

LONGEST_PAUSE_IN_TURN = 70  # blocks
LONGEST_ECHO = 7  # blocks


def talk_track(rng: Generator, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Return a track whose speech has a power near 1, and its labels for each block.

    The labels are four rows: tight, the teacher's, whole turns, and tight with the room's echo.
    """
    direct, reflected = sound.empty_track(), sound.empty_track()
    marks = np.zeros((2, TRACK_BLOCKS), np.float32)
    middles = (np.arange(TRACK_BLOCKS) + 0.5) * BLOCK_SAMPLES
    level_spread = rng.choice([1, 3, 6])
    distance = rng.uniform(-22, 6)  # echoes against the direct sound, in dB
    long_gaps = rng.choice([0.05, 0.3, 0.7])

    first = position = seconds(
        rng.uniform(-2, 0) if rng.random() < 0.2 else log_uniform(rng, 0.1, 5)
    )
    while position < TRACK:
        samples, labels, (begins, ends) = _turn(rng, corpus)
        start = position - begins
        samples = samples * gain(rng.normal(0, level_spread))
        sound.lay(direct, samples, start)
        sound.lay(reflected, samples * gain(distance + rng.normal(0, level_spread / 2)), start)
        places = start + np.linspace(0, len(samples), 2 * labels.shape[1] + 1)[1::2]
        for row, values in zip(marks, labels, strict=True):
            np.maximum(row, np.interp(middles, places, values, left=0, right=0), out=row)
        position = start + max(ends + _gap(rng, long_gaps), begins + FRAME)

    if rng.random() < 0.2:  # talk far in the background is not the user's
        faint = murmur(rng, corpus, talkers=rng.integers(1, 3)) * gain(rng.uniform(-36, -20))
        faint[: max(0, first)] = 0
        direct += faint
    spoken = echoing = marks[0] > 0.5
    if rng.random() < 0.6:
        direct += sound.echoes(rng, corpus, reflected)
        direct /= np.hypot(1, gain(distance))
        echo = round(np.interp(distance, [-22, -4], [2, LONGEST_ECHO]))
        echoing = np.convolve(spoken, np.ones(echo + 1))[:TRACK_BLOCKS] > 0
    return direct, np.vstack([marks, bridged(spoken, LONGEST_PAUSE_IN_TURN), echoing])


def murmur(rng: Generator, corpus: Corpus, talkers: int) -> np.ndarray:
    """Return distant talkers, all at once."""
    track = sound.empty_track()
    for _ in range(talkers):
        position = -rng.integers(seconds(2))
        while position < TRACK:
            samples = corpus.speech.draw(rng).samples
            sound.lay(track, samples * gain(rng.normal(0, 2)), position)
            position += len(samples)
    track = track * gain(rng.uniform(-15, -2)) + sound.echoes(rng, corpus, track)
    return sound.normalised(sound.coloured(rng, track, 2, rng.uniform(-7, 0)))


def short_word(rng: Generator, utterance: Utterance, longest: int) -> tuple[int, int]:
    """Return the frames of a phrase's first syllable or two, up to a dip in its energy."""
    first, last = rng.choice(runs(utterance.tight))
    shortest = longest // 2
    if last - first > longest:
        frames = utterance.samples.reshape(-1, FRAME)[first + shortest : first + longest]
        last = first + shortest + frames.std(axis=1).argmin()
    return first, last


def _turn(rng: Generator, corpus: Corpus) -> tuple[np.ndarray, np.ndarray, tuple[int, int]]:
    """Return some speech with its surroundings, their labels, and the speech's span in them."""
    utterance = corpus.speech.draw(rng)
    tight = utterance.tight
    if rng.random() < 0.2:
        first, last = short_word(rng, utterance, rng.integers(20, 55))
    else:
        phrases = runs(tight)
        index = rng.integers(len(phrases)) if rng.random() < 0.6 else 0
        first, last = phrases[index, 0], phrases[rng.integers(index, len(phrases)), 1]
        last = min(last, first + TRACK // FRAME)

    # The recording's own room comes in at a random time, or it would announce the speech.
    quiet_before = first - np.flatnonzero(np.append(True, tight[:first]))[-1]
    quiet_after = np.flatnonzero(np.append(tight[last:], True))[0]
    before = int(min(quiet_before, 200) * rng.uniform(0.2, 1))
    after = int(min(quiet_after, 200) * rng.uniform(0.4, 1))
    span = slice(first - before, last + after)
    samples = utterance.samples.reshape(-1, FRAME)[span].ravel()
    samples = sound.faded(samples, max(before * FRAME // 2, 32), max(after * FRAME // 2, 400))

    speed = 1 if rng.random() < 0.2 else log_uniform(rng, 0.8, 1.2)
    samples = sound.at_speed(samples, speed)
    if rng.random() < 0.5:
        power = samples.std()
        samples = power * sound.normalised(sound.coloured(rng, samples, 4, rng.uniform(-4, 2)))
    if rng.random() < 0.4:  # conversation swells and trails off more than reading does
        samples *= np.exp(0.5 * sound.wandering(rng, len(samples), len(samples) // seconds(0.5)))
    labels = np.stack([tight[span], utterance.teacher[span]])
    frame = len(samples) / labels.shape[1]
    return samples, labels, (round(before * frame), round((before + last - first) * frame))


def _gap(rng: Generator, long_gaps: float) -> int:
    if rng.random() < long_gaps:
        return seconds(log_uniform(rng, 0.7, 7))
    return seconds(rng.uniform(-1, 0) if rng.random() < 0.2 else log_uniform(rng, 0.15, 0.9))
