import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import vad
from tests.core.sounds import RATE, hiss, utterance
from tests.support import demo_samples
from vad.core import segmenter
from vad.core.detector import Replay, replay, resegment
from vad.core.events import segments_of


def judged(estimates):
    """Make judgements of rows that hold each block's probability, then those of earlier blocks."""
    judgements = np.zeros(len(estimates), segmenter.JUDGEMENT)
    judgements["level"], judgements["outputs"] = estimates[:, 0], estimates.shape[1]
    judgements["probabilities"][:, : estimates.shape[1]] = estimates
    return judgements


def in_blocks(segments):
    return [(round(s.start / 0.016), round(s.end / 0.016)) for s in segments]


def blocks(runs, **settings):
    """Segment runs of (probability, blocks), and return the segments in blocks."""
    probabilities = np.repeat(*zip(*runs, strict=True))
    return in_blocks(resegment(judged(probabilities[:, None]), vad.Config(**settings)))


def with_hindsight(runs, slow_by):
    """Judge runs of (truth, blocks) rightly, but only once a block is `slow_by` blocks old."""
    truth = np.repeat(*zip(*runs, strict=True))
    now, lags = np.arange(len(truth))[:, None], np.arange(7)
    return judged(truth[(now - np.maximum(lags, slow_by)).clip(0)])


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


def test_hindsight_dates_boundaries_and_delays_no_event():
    runs = [(0, 20), (1, 30), (0, 40)]
    prompt, slow = (replay(with_hindsight(runs, lag), vad.Config()) for lag in (0, 4))
    assert slow == prompt
    assert [round(event.decided / 0.016) for event in slow] == [20 + 7, 50 + 19]
    assert in_blocks(segments_of(slow)) == [(20, 50)]


def test_hindsight_takes_back_a_false_start():
    estimates = np.zeros((60, 7))
    estimates[20:30, :3] = 1
    assert resegment(judged(estimates), vad.Config()) == []
    assert in_blocks(resegment(judged(estimates[:, :1]), vad.Config())) == [(20, 30)]


def test_hindsight_dates_no_start_further_back_than_max_speech():
    judgements = with_hindsight([(0, 20), (1, 30), (0, 40)], slow_by=6)
    found = in_blocks(resegment(judgements, vad.Config(min_speech=0, max_speech=0.064)))
    assert max(end - start for start, end in found) == 4


def test_hindsight_does_not_reach_across_digital_silence():
    judgements = judged(np.ones((60, 7)))
    judgements["outputs"][:20], judgements["probabilities"][:20] = 1, 0
    assert in_blocks(resegment(judgements, vad.Config())) == [(20, 60)]


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 25), st.sampled_from([None, 0.6]))
def test_no_change_of_mind_breaks_the_settings(seed, min_speech, min_silence, max_speech):
    rng = np.random.default_rng(seed)
    mood = np.repeat(rng.random(60), rng.integers(1, 40, 60))
    judgements = judged(mood[:, None] + rng.normal(0, 0.15, (len(mood), 7)))
    durations = {"min_speech": min_speech * 0.016, "min_silence": min_silence * 0.016}
    events = replay(judgements, vad.Config(**durations, max_speech=max_speech))
    times = [round(event.time / 0.016) for event in events]
    assert len(times) >= 4
    assert times == sorted(times)
    assert all(np.diff(times)[::2] >= (1 if max_speech else min_speech))
    if not max_speech:
        waits = [round((event.decided - event.time) / 0.016) for event in events]
        assert min_speech <= min(waits[::2]) <= max(waits[::2]) <= max(min_speech, 7)
        assert max(waits[1::2]) <= max(min_silence, 7)
        assert all(np.diff(times)[1::2] >= min_silence)


@given(st.integers(0, 999), st.sampled_from([0, 0.1]), st.sampled_from([None, 0.6]))
def test_no_change_of_mind_breaks_what_a_caller_was_told(seed, min_speech, max_speech):
    """Between blocks the caller reads the state, and now and then sets min_silence or finishes."""
    rng = np.random.default_rng(seed)
    mood = np.repeat(rng.random(30), rng.integers(1, 40, 30))
    judgements = judged(mood[:, None] + rng.normal(0, 0.15, (len(mood), 7)))
    again = Replay(vad.Config(min_speech=min_speech, max_speech=max_speech))
    state, events, promised, min_silence = again._segmenters[0], [], 0, 0.3
    for judgement in judgements[:, None]:
        new = again.feed(judgement)
        assert segmenter.pause(state) < (min_silence or 1e-9)
        if rng.random() < 0.02:
            new += again.finish()
        if rng.random() < 0.05:
            segmenter.set_min_silence(state, min_silence := rng.choice([0, 0.05, 0.3, 2]))
        assert all(event.time >= promised for event in new if isinstance(event, vad.Speech))
        promised = max(promised, segmenter.earliest_start(state))
        events += new
    events += again.finish()
    assert [type(event) for event in events] == [vad.Speech, vad.Silence] * (len(events) // 2) != []
    assert all(a.time <= b.time <= b.decided for a, b in itertools.pairwise(events))
    assert all(segment.duration > 0 for segment in segments_of(events))


@given(st.floats(0.05, 0.95), st.floats(0, 0.3), st.floats(0, 1), st.sampled_from([None, -30]))
def test_judgements_predict_the_events_of_other_settings(threshold, speech, silence, min_level):
    samples = demo_samples().copy()
    samples[20_000:24_000] = 0
    first = vad.Detector(config=vad.Config(min_level=min_level))
    first.feed(samples)
    config = vad.Config(
        threshold=threshold, min_speech=speech, min_silence=silence, min_level=min_level
    )
    second = vad.Detector(config=config)
    assert replay(first.judgements, config) == second.feed(samples) + second.finish() != []
