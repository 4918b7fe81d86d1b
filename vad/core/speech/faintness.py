"""Doubt about very faint sound.

The network cannot tell gain, so to it a voice through a wall in a silent room is as near as any.
"""

import numpy as np

from vad.core.jit import Record, kernel, struct

# Speech at the usual level peaks near -20 dB, so a talker 30 dB quieter still has 10 dB to spare.
FAINT = -60.0  # dB of full scale
DOUBT = 0.5  # log-odds for each dB below that
PEAK_FALL = 0.25  # dB a block, which carries one syllable's peak to the next

FAINTNESS = struct(below=np.float64)  # how far the recent peak is below FAINT; negative if above


@kernel
def doubt(faintness: Record, decibels: float) -> float:
    """Return the log-odds to take off a block with this energy."""
    faintness.below = min(FAINT - decibels, faintness.below + PEAK_FALL)
    return DOUBT * max(faintness.below, 0.0)
