"""What the daemon's tests share."""

import numpy as np

import vad
from tests.support import demo_samples


def demo_pcm(rate=16000):
    return np.rint(demo_samples(rate) * 32767).astype(np.int16)


def library_events(samples, rate=16000, **settings):
    detector = vad.Detector(rate, vad.Config(**settings))
    return detector.feed(samples) + detector.finish()


def as_events(messages):
    """Return wire messages as the library's events."""
    return [
        vad.Speech(m["time"], m["decided"])
        if m["type"] == "speech"
        else vad.Silence(m["time"], m["decided"], m["start"], m["reason"])
        for m in messages
    ]


def assert_alternating(events):
    for speech, silence in zip(events[::2], events[1::2], strict=True):
        assert isinstance(speech, vad.Speech)
        assert isinstance(silence, vad.Silence)
        assert silence.start == speech.time <= silence.time
