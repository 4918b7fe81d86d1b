"""The energy level and the mixture, against the same maths in NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import vad
from tests.support import demo_samples
from vad.core import energy, gmm


def new_mixture():
    mixture = np.zeros(1, gmm.MIXTURE)[0]
    gmm.start_mixture(mixture, energy.PRIOR)
    return mixture


def test_energy_level_is_the_filtered_log_energy():
    samples = demo_samples()[: 500 * 256]
    taps = np.zeros(27)
    taps[[0, 13, 26]] = 1, -2, 1
    filtered = np.convolve(samples, taps / np.linalg.norm(taps))[: len(samples)]
    detector = vad.Detector(config=vad.Config(feature="energy"))
    detector.feed(samples)
    expected = 10 * np.log10((filtered.reshape(-1, 256) ** 2).mean(axis=1))
    np.testing.assert_allclose(detector.levels[1:], expected[1:], atol=1e-3)


def test_online_em_step():
    rng = np.random.default_rng(0)
    levels = np.where(rng.random(2000) < 0.6, rng.normal(16, 3, 2000), rng.normal(3, 3, 2000))
    prior, mixture = energy.PRIOR, new_mixture()
    first_means = np.array([prior.background_mean[1], prior.speech_mean[1]])
    means, variance, weight = first_means, prior.deviation[1] ** 2, prior.speech_weight[1]
    counts, sums, squares = np.zeros(2), np.zeros(2), 0
    for level in levels:
        shares = np.array([1 - weight, weight]) * norm.pdf(level, means, np.sqrt(variance))
        shares /= shares.sum()
        probability = gmm.posterior(mixture, level)
        assert abs(probability - shares[1]) < 1e-6
        gmm.learn(mixture, level, probability)

        counts, sums = gmm.KEPT * counts + shares, gmm.KEPT * sums + shares * level
        squares = gmm.KEPT * squares + shares @ (level - means) ** 2
        heard = counts.sum() + prior.blocks
        means = (sums + first_means * prior.blocks / 2) / (counts + prior.blocks / 2)
        variance = (squares + prior.deviation[1] ** 2 * prior.blocks) / heard
        weight = (counts[1] + prior.speech_weight[1] * prior.blocks) / heard

    background, speech = gmm.components(mixture, 0)
    assert abs(background.mean - 3) < 0.6
    assert abs(speech.mean - 16) < 2
    assert abs(speech.weight - 0.6) < 0.05


@given(st.lists(st.tuples(st.floats(-50, 150), st.integers(1, 300)), max_size=8))
def test_louder_is_never_less_probable(history):
    mixture = new_mixture()
    for level, repeats in history:
        for _ in range(repeats):
            gmm.learn(mixture, level, gmm.posterior(mixture, level))
    curve = [gmm.posterior(mixture, level) for level in np.linspace(-100, 200, 301)]
    assert np.all(np.diff(curve) >= 0)
    assert curve[0] < 0.01 < 0.99 < curve[-1]
