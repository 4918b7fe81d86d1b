import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import vad
from tests.core.sounds import RATE, hiss, utterance
from vad.core.detector import resegment


def blocks(runs, **settings):
    """Segment runs of (probability, blocks), and return the segments in blocks."""
    probabilities = np.repeat(*zip(*runs, strict=True))
    found = resegment(probabilities, probabilities, vad.Config(**settings))
    return [(round(s.start / 0.016), round(s.end / 0.016)) for s in found]


def test_min_speech():
    assert blocks([(0, 5), (1, 6), (0, 30), (1, 7), (0, 30)], min_speech=0.112) == [(41, 48)]


def test_min_silence():
    runs = [(1, 10), (0, 9), (1, 10), (0, 10), (1, 10)]
    assert blocks(runs, min_silence=0.16) == [(0, 29), (39, 49)]


def test_hysteresis():
    assert blocks([(0.4, 30), (0.6, 1), (0.4, 30), (0.3, 30)]) == [(30, 61)]


def test_the_end_of_input_leaves_out_a_pause_that_has_begun():
    assert blocks([(1, 20), (0, 5)]) == [(0, 20)]


def test_max_speech_cuts_at_the_weakest_recent_block():
    runs = [(1, 20), (0.6, 1), (1, 59), (0.8, 1), (1, 69)]
    assert blocks(runs, max_speech=1.6) == [(0, 80), (80, 150)]


def test_max_speech_inside_a_pause_starts_no_empty_segment():
    assert blocks([(1, 95), (0, 50)], max_speech=1.6) == [(0, 95)]


def test_max_speech_cuts_between_sentences_live():
    sentence = np.concatenate([utterance(0), hiss(0.2, -56)])
    samples = np.concatenate([hiss(0.5, -56), np.tile(sentence, 6)])
    detector = vad.Detector(config=vad.Config(max_speech=5, min_silence=0.6))
    events = [e for chunk in np.array_split(samples, 500) for e in detector.feed(chunk)]
    cuts = [e.time for e in events if isinstance(e, vad.Silence) and e.reason == "max_speech"]
    assert len(cuts) >= 2
    for cut in cuts:
        assert (cut - 0.5) % (len(sentence) / RATE) > len(utterance(0)) / RATE - 0.1


@given(
    st.lists(st.tuples(st.floats(0, 1), st.integers(1, 60)), min_size=1, max_size=40),
    st.floats(0, 0.3),
    st.floats(0, 0.6),
    st.floats(0.033, 2),
)
def test_segments_are_ordered_and_bounded(runs, min_speech, min_silence, slack):
    longest = min_speech + slack
    found = blocks(runs, min_speech=min_speech, min_silence=min_silence, max_speech=longest)
    assert all(0 < (end - start) * 0.016 <= longest + 1e-6 for start, end in found)
    assert all(a[1] <= b[0] for a, b in itertools.pairwise(found))
