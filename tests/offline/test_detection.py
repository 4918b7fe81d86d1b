import io

import numpy as np
import pytest
import soundfile

import vad
from tests.offline.support import agreement, ffmpeg, pairs, save
from tests.support import DEMO, DEMO_SPEECH, demo_samples
from vad.core.events import segments_of
from vad.offline.detection.analysis import SLICE_FRAMES, analyse

ENERGY = vad.Config(feature="energy")


def test_the_demo_gives_its_utterances():
    assert np.allclose(pairs(vad.detect(DEMO)), DEMO_SPEECH, atol=0.2)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_file_an_array_and_a_detector_agree_exactly(tmp_path, rate, subtype):
    path = save(tmp_path / "a.wav", np.tile(demo_samples(rate), 10), rate, subtype=subtype)
    samples, _ = soundfile.read(path, dtype="float32")
    assert len(samples) > SLICE_FRAMES
    detector = vad.Detector(rate)
    expected = segments_of(detector.feed(samples) + detector.finish())
    assert vad.detect(path) == vad.detect(str(path)) == vad.detect(samples, rate) == expected
    assert np.array_equal(vad.probabilities(path), vad.probabilities(samples, rate))
    assert len(vad.probabilities(path)) == len(samples) * 16000 // rate // 256


@pytest.mark.parametrize(
    ("pad", "merge_to", "max_speech"),
    [(0.2, None, None), (5, 4, None), (0, 30, None), (0.2, 9, 1.5)],
)
def test_windows_are_the_clips_that_split_cuts(tmp_path, pad, merge_to, max_speech):
    config = vad.Config(max_speech=max_speech)
    windows = vad.detect(DEMO, config=config, pad=pad, merge_to=merge_to)
    options = vad.ClipOptions(pad=pad, merge_to=merge_to)
    vad.split_files([DEMO], tmp_path, config=config, options=options)
    clips = [soundfile.read(path, dtype="float32")[0] for path in sorted(tmp_path.rglob("*.wav"))]
    assert windows != vad.detect(DEMO, config=config)
    for window, clip in zip(windows, clips, strict=True):
        assert window.duration <= (max_speech or np.inf)
        first, end = round(window.start * 16000), round(window.end * 16000)
        np.testing.assert_array_equal(demo_samples()[first:end], clip)


def test_padded_times_print_plainly():
    times = np.ravel(pairs(vad.detect(DEMO, pad=0.2))).tolist()
    assert times == [round(time, 3) for time in times] != []


def test_bytes_lists_and_nothing_are_samples():
    pcm = soundfile.read(DEMO, dtype="int16")[0]
    assert vad.detect(pcm.tobytes(), 16000) == vad.detect(list(pcm / 32768), 16000) != []
    assert vad.detect(pcm[:0], 16000) == []
    assert vad.probabilities(np.zeros((0, 2)), 8000).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ([np.zeros(999)], {}, "sample_rate"),
        ([None, 16000], {}, "path or samples"),
        ([DEMO, ENERGY], {}, "a Config stands where the sample rate belongs"),
        ([DEMO, 8000], {}, "is at 16000 Hz"),
        ([np.zeros((2, 9999)), 16000], {"channel": 1}, r"samples\.T"),
        ([DEMO], {"channel": 2}, "demo.flac: there is no channel 2"),
        ([DEMO], {"pad": -1}, "pad must be 0 seconds or more"),
        ([DEMO], {"channel": 0}, "from 1"),
        ([DEMO], {"channel": "each"}, "one channel at a time"),
    ],
)
def test_a_wrong_call_is_refused(arguments, options, cause):
    with pytest.raises(vad.VadError, match=cause):
        vad.detect(*arguments, **options)


@pytest.mark.parametrize(("gain", "hiss", "offset"), [(1, 0, 0), (0.9, 0.001, 0), (1, 0, 0.1)])
def test_channels_that_cancel_are_heard(tmp_path, gain, hiss, offset):
    left = demo_samples()
    right = -gain * left + np.random.default_rng(0).normal(0, hiss, len(left))
    path = save(tmp_path / "a.wav", np.column_stack([left, right]) + offset)
    assert agreement(vad.detect(path), vad.detect(DEMO)) > 0.9


@pytest.mark.parametrize(
    "name", ["a.wav", "a.flac", "a.mp3", "a.ogg", "a.webm", "a.m4a", "a.aiff", "a.caf", "a.au"]
)
def test_a_files_bytes_and_an_open_file_are_heard_as_its_path_is(tmp_path, name):
    path = ffmpeg(tmp_path / name, "-ar 48000")
    data, expected = path.read_bytes(), vad.detect(path)
    assert len(expected) == 3
    assert vad.detect(data) == vad.detect(memoryview(data), 48000) == expected
    assert vad.detect(io.BytesIO(data)) == expected
    with pytest.raises(vad.AudioError, match="is at 48000 Hz, not 16000"):
        vad.detect(data, 16000)


@pytest.mark.parametrize("start", [b"\xff\xfb\x90\x00", b"\xff\xf1\x50\x80", b"RIFF", b"ID3\0"])
def test_samples_that_only_resemble_a_file_are_samples(start):
    pcm = soundfile.read(DEMO, dtype="int16")[0].tobytes()
    assert len(vad.detect(start + pcm, 16000)) == 3


def test_one_live_channel_of_many_does_not_count_as_cancelling():
    samples = np.zeros((len(demo_samples()), 16), np.float32)
    samples[:, 5] = demo_samples()
    assert len(vad.detect(samples, 16000)) == 3


@pytest.mark.parametrize(
    ("samples", "settings", "cause"),
    [
        (np.zeros(16000), {}, "all zeros"),
        (np.random.default_rng(0).uniform(-1e-4, 1e-4, 16000), {}, "too quiet, peaking at -80"),
        (demo_samples()[:800], {}, "only 0.050 s"),
        (demo_samples(), {"min_speech": 5}, "--min-speech 5"),
    ],
)
def test_finding_nothing_is_explained(samples, settings, cause):
    (track,) = analyse(samples, 16000, vad.Config(**settings))
    assert cause in track.why_empty()


def test_a_near_miss_names_the_threshold():
    noise = np.random.default_rng(0).normal(0, 0.01, 48000)
    for gain in np.arange(1, 10, 0.1):
        samples = noise * np.repeat([1, 1, gain], 16000)
        best = vad.probabilities(samples, 16000, ENERGY).max()
        if best > 0.3:
            break
    (track,) = analyse(samples, 16000, vad.Config(feature="energy", threshold=(best + 0.001)))
    assert "just under --threshold" in track.why_empty()


def test_a_presets_name_in_the_place_of_a_config_is_named():
    with pytest.raises(vad.ConfigError, match=r"vad\.preset"):
        vad.detect(np.zeros(800), 8000, config="assistant")
