"""The online two-component Gaussian mixture that turns a level into a probability.

The components share one variance, so the probability rises with the level and never falls. Each
block makes one EM step on running sums that forget. A prior counts as blocks already heard, and
each parameter has a range, so that hours of one kind of sound cannot split it in two.
"""

import math
from typing import NamedTuple

import numpy as np

from vad.core.jit import Record, kernel, struct
from vad.core.timing import BLOCK_SECONDS

MEMORY_SECONDS = 6
KEPT = 1 - BLOCK_SECONDS / MEMORY_SECONDS  # share of the running sums that survives a block
LARGEST_EXPONENT = 30.0  # keeps both shares above 0, and so the sums out of the slow subnormals

Range = tuple[float, float, float]  # lowest, first and highest value


class Prior(NamedTuple):
    """Where a mixture starts, how many blocks of evidence that is worth, and how far it may go."""

    blocks: float
    background_mean: Range
    speech_mean: Range
    deviation: Range
    speech_weight: Range


class Component(NamedTuple):
    """One of the two Gaussians, in the units of the level."""

    mean: float
    deviation: float
    weight: float


_PARAMETER = struct(
    value=np.float64,
    lowest=np.float64,
    first=np.float64,
    highest=np.float64,
    total=np.float64,  # running sum of what the parameter averages
    count=np.float64,  # running number of blocks in that sum
)
MIXTURE = struct(
    background_mean=_PARAMETER,
    speech_mean=_PARAMETER,
    variance=_PARAMETER,
    speech_weight=_PARAMETER,
    prior_blocks=np.float64,
)


def start_mixture(mixture: Record, prior: Prior) -> None:
    mixture["prior_blocks"] = prior.blocks
    for name, (lowest, first, highest) in {
        "background_mean": prior.background_mean,
        "speech_mean": prior.speech_mean,
        "variance": [deviation**2 for deviation in prior.deviation],
        "speech_weight": prior.speech_weight,
    }.items():
        mixture[name] = (first, lowest, first, highest, 0, 0)


def components(mixture: Record, offset: float) -> tuple[Component, Component]:
    """Return the background and speech components, their means moved by `offset`."""
    background, speech, variance, weight = (
        float(mixture[name]["value"])
        for name in ("background_mean", "speech_mean", "variance", "speech_weight")
    )
    return (
        Component(background + offset, math.sqrt(variance), 1 - weight),
        Component(speech + offset, math.sqrt(variance), weight),
    )


@kernel
def posterior(mixture: Record, level: float) -> float:
    """The E step: the probability that the speech component made this level."""
    background, speech = mixture.background_mean.value, mixture.speech_mean.value
    weight = mixture.speech_weight.value
    log_ratio = (speech - background) * (level - (speech + background) / 2) / mixture.variance.value
    odds_against = math.exp(min(max(-log_ratio, -LARGEST_EXPONENT), LARGEST_EXPONENT))
    return weight / (weight + (1 - weight) * odds_against)


@kernel
def learn(mixture: Record, level: float, speech: float) -> None:
    """The M step, for a block that is `speech` parts speech and the rest background."""
    background = 1 - speech
    squared_distance = (
        background * (level - mixture.background_mean.value) ** 2
        + speech * (level - mixture.speech_mean.value) ** 2
    )
    _average(mixture.background_mean, level, background, mixture.prior_blocks / 2)
    _average(mixture.speech_mean, level, speech, mixture.prior_blocks / 2)
    _average(mixture.variance, squared_distance, 1.0, mixture.prior_blocks)
    _average(mixture.speech_weight, speech, 1.0, mixture.prior_blocks)


@kernel
def _average(parameter: Record, sample: float, share: float, prior_count: float) -> None:
    parameter.total = KEPT * parameter.total + share * sample
    parameter.count = KEPT * parameter.count + share
    mean = (parameter.total + prior_count * parameter.first) / (parameter.count + prior_count)
    parameter.value = min(max(mean, parameter.lowest), parameter.highest)
