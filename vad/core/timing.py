"""The grid that the detector works on."""

SAMPLE_RATE = 16_000
BLOCK_SAMPLES = 256
BLOCK_SECONDS = BLOCK_SAMPLES / SAMPLE_RATE


def block_time(block: int) -> float:
    """Return the time at which a block starts, as the float nearest to its millisecond."""
    return block * BLOCK_SAMPLES / SAMPLE_RATE
