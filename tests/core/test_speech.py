"""The speech feature: its kernels against NumPy and PyTorch, its weights, and what it ignores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import vad
from tests.core.sounds import RATE, assert_near, assert_runs_as_trained, hiss, spans
from tests.support import DEMO, DEMO_SPEECH, demo_samples, error_line, run_vad
from vad.core import arithmetic
from vad.core.jit import kernel, struct
from vad.core.jit.instructions import Instructions
from vad.core.speech import bands, matrix, shape
from vad.core.speech.weights import BUNDLED, load_weights


def test_the_kernels_give_the_trained_networks_levels():
    assert_runs_as_trained(BUNDLED)


def test_the_weights_are_small():
    assert BUNDLED.stat().st_size < 500_000


@given(st.integers(0, 999), st.floats(-80, 60), st.floats(-3, 3))
def test_bands_agree_with_numpys_fft(seed, decibels, offset):
    window = hiss(512 / RATE, decibels, seed) + np.float32(offset * 10 ** (decibels / 20))
    spectrum = np.zeros(1, bands.SPECTRUM)[0]
    bands.measure_bands(window, spectrum)

    hann = np.hanning(513)[:-1]
    power = np.abs(np.fft.rfft(hann * (window - np.average(window, weights=hann)), 1024)) ** 2
    expected = np.add.reduceat(power[1::2], shape.BAND_EDGES)[:-1]
    expected += shape.RELATIVE_FLOOR * expected.sum() + shape.ABSOLUTE_FLOOR
    np.testing.assert_allclose(spectrum["bands"][: shape.BANDS], np.log(expected), atol=2e-3)


def test_approximations():
    wide, narrow = np.geomspace(1e-20, 1e30, 999, dtype="f4"), np.linspace(-30, 30, 999, dtype="f4")
    np.testing.assert_allclose([*map(arithmetic.log, wide)], np.log(wide), atol=2e-5)
    np.testing.assert_allclose([*map(arithmetic.tanh, narrow)], np.tanh(narrow), atol=1e-4)
    np.testing.assert_allclose([*map(arithmetic.sigmoid, narrow)], expit(narrow), atol=1e-4)
    assert arithmetic.tanh(np.float32(1e30)) <= 1  # or the GRU's memory could grow for ever


@pytest.mark.parametrize(
    ("shape", "run", "rows", "columns"),
    [((2, 40), 8, 9, 32), ((2, 12), 8, 3, 80), ((6,), 6, 1, 192), ((128,), 128, 1, 16)],
)
@pytest.mark.parametrize("most_sums", [4, 16], ids=["tiles for AVX2", "tiles for AVX-512"])
def test_multiply_agrees_with_numpy(monkeypatch, most_sums, shape, run, rows, columns):
    whatever_the_processor = property(lambda _: most_sums, lambda *_: None)
    monkeypatch.setattr(Instructions, "most_sums", whatever_the_processor, raising=False)
    lines, length = (1, *shape)[-2:]
    rng = np.random.default_rng(0)
    inputs, bias = rng.uniform(-3, 3, (lines, length)), rng.standard_normal((rows, columns))
    weights = rng.standard_normal((lines * run, columns))
    weights[:, 0], weights[:, 1] = 0, 5  # the second column's sum comes close to overflowing
    inputs[:, 2:4] = inputs[:, 5] = 0
    inputs[:, 6:run] = 3
    whole, scales = matrix.packed(weights, input_range=3)
    kind = struct(
        inputs=("i2", shape),
        weights=("i2", whole.shape),
        scales=("f4", columns),
        bias=("f4", bias.size),
        out=("f4", bias.shape),
        next_inputs=("i2", bias.shape),
    )
    rounded = [[matrix.as_input(np.float32(value), 3.0) for value in line] for line in inputs]
    data = np.array([(np.reshape(rounded, shape), whole, scales, bias.ravel(), 0, 0)], kind)[0]

    @kernel
    def multiply_twice(d):
        matrix.multiply(d.inputs, d.weights, d.scales, d.bias, d.out)
        matrix.multiply(d.inputs, d.weights, d.scales, d.bias, d.next_inputs)

    multiply_twice(data)
    starts = np.linspace(0, length - run, rows, dtype=int)
    runs = np.array([inputs[:, start : start + run].ravel() for start in starts])
    np.testing.assert_allclose(data["out"], runs @ weights + bias, atol=1e-4 * run**1.5, rtol=1e-3)
    rectified = data["out"].clip(0, matrix.RANGE) * matrix.LARGEST / matrix.RANGE
    np.testing.assert_allclose(data["next_inputs"], rectified, atol=0.51)


def test_inputs_are_rounded_and_clipped():
    values = np.array([-1e9, -2, -1.00004, 0, 0.00002, 0.00004, 2, 2.001], np.float32)
    found = [matrix.as_input(value, 2.0) for value in values]
    assert found == [-32767, -32767, -16384, 0, 0, 1, 32767, 32767]


@pytest.mark.parametrize("gain", [0.001, 0.03, 3000])
def test_gain_changes_nothing(gain):
    assert spans(gain * demo_samples(), "speech") == spans(demo_samples(), "speech")
    changed, same = (vad.probabilities(each * demo_samples(), RATE) for each in (gain, 1))
    np.testing.assert_allclose(changed, same, atol=0.02)


def test_the_mixture_only_grows_stricter():
    samples = np.concatenate([hiss(20, -50), demo_samples(), hiss(20, -50)])
    adapting, fixed = (
        vad.probabilities(samples, RATE, vad.Config(adapt=adapt)) for adapt in (True, False)
    )
    assert not ((adapting >= 0.5) & (fixed < 0.5)).any()
    assert (adapting != fixed).any()


def test_hiss_that_jumps_is_not_speech():
    assert (
        spans(np.concatenate([hiss(10, -60), hiss(10, -30, 1), hiss(10, -60, 2)]), "speech") == []
    )


@pytest.mark.parametrize("ring", [0, 200, 900])
def test_taps_are_not_speech(ring):
    time = np.arange(RATE) / RATE
    tap = np.exp(-time / 0.02) * (0.4 * np.sin(2 * np.pi * ring * time) + hiss(1, -20))
    assert spans(np.tile(tap, 30) + hiss(30, -60), "speech") == []


@pytest.mark.parametrize("past", ["noise", "speech"])
def test_a_long_past_teaches_nothing_wrong(past):
    start, end = (round(time * RATE) for time in DEMO_SPEECH[0])
    sound = hiss(2, -35) if past == "noise" else demo_samples()[start:end]
    history = np.resize(sound, 1200 * RATE)
    found = np.array(spans(np.concatenate([history, demo_samples()]), "speech")) - 1200
    assert len(found) == 3 + (past == "speech")
    assert_near(found[-3:], DEMO_SPEECH)


def changed_weights(path, **changes):
    arrays = dict(np.load(BUNDLED)) | changes
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})
    return path


def test_own_weights_are_used_and_found_beside_the_config_file(tmp_path):
    always = {"level.weights": np.zeros((64, 1)), "level.bias": np.array([99.0]), "lags": [0]}
    changed_weights(tmp_path / "always.npz", **always)
    (tmp_path / "own.toml").write_text('[detector]\nweights = "always.npz"\n')
    (line,) = run_vad("label", DEMO, "--config", tmp_path / "own.toml").stdout.splitlines()
    assert line.split()[:2] == ["0.000", "8.592"]


def test_version_1_weights_have_one_output_and_no_list_of_them(tmp_path):
    bundled = np.load(BUNDLED)
    first = {name: bundled[name][..., :1] for name in ("level.weights", "level.bias")}
    config = vad.Config(weights=changed_weights(tmp_path / "1.npz", version=1, lags=None, **first))
    old, new = (vad.probabilities(demo_samples(), RATE, each) for each in (config, None))
    assert old.tolist() == new.tolist()
    assert_near(spans(demo_samples(), "speech", weights=config.weights), DEMO_SPEECH)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 3}, "version 1 to 2"),
        ({"lags": [0, 3, 6]}, "lags must count up"),
        ({"lags": range(8)}, "lags must count up"),
        ({"lags": [0, 1]}, "needs level.weights of shape"),
        ({"version": None}, "version 1"),
        ({"summary.bias": None}, "needs summary.bias"),
        ({"summary.weights": np.zeros((3, 3))}, "needs summary.weights of shape"),
        ({"summary.bias": np.full(64, np.nan)}, "NaN"),
        ({"level.bias": np.array([{}])}, "not a weights file"),
        ({"summary.bias": np.full(64, "a")}, "not a weights file"),
    ],
)
def test_weights_that_do_not_fit(tmp_path, changes, cause):
    path = changed_weights(tmp_path / "own.npz", **changes)
    with pytest.raises(vad.ConfigError, match=f"own.npz: .*{cause}"):
        vad.Detector(config=vad.Config(weights=path))


def test_damaged_weights_are_refused_or_whole(tmp_path):
    np.savez_compressed(tmp_path / "whole.npz", **np.load(BUNDLED))
    whole = (tmp_path / "whole.npz").read_bytes()
    refused = 0
    for place in [*range(0, 300, 5), *range(len(whole) - 300, len(whole), 5)]:
        path = tmp_path / f"{place}.npz"
        path.write_bytes(whole[:place] + b"\xff" + whole[place + 1 :])
        try:
            assert load_weights(str(path)).tobytes() == load_weights(None).tobytes()
        except vad.ConfigError:
            refused += 1
    assert refused > 30


@pytest.mark.parametrize(("path", "cause"), [(DEMO, "not a weights file"), ("no.npz", "No such")])
def test_the_command_names_a_bad_weights_file_once(tmp_path, path, cause):
    result = run_vad("label", DEMO, DEMO.parent, "--weights", path, "--output", tmp_path)
    assert cause in error_line(result)
