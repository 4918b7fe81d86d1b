"""Running the detector over one whole recording, from a file or from memory."""

import io
import itertools
import os
from collections.abc import Callable, Iterable
from typing import TypeGuard, cast

import numpy as np

from vad.audio.file import AudioFile, File
from vad.common.errors import naming
from vad.core.detector import Detector
from vad.core.errors import AudioError
from vad.core.intake.chunks import Chunk
from vad.core.intake.mono import mono
from vad.core.intake.samples import require_rate
from vad.core.intake.signatures import begins_a_file
from vad.core.settings.config import Config
from vad.offline.detection.channels import Channel, chosen_channels
from vad.offline.detection.talkers import find_talkers
from vad.offline.detection.track import Track

Audio = File | Chunk  # a file, or samples
SLICE_FRAMES = 1 << 19  # bounds the copies that mixing and resampling make


def analyse(
    audio: Audio,
    sample_rate: float | None = None,
    config: Config | None = None,
    *,
    channel: Channel = None,
    track: int | None = None,
    keep_blocks: bool = False,
    on_progress: Callable[[float], None] | None = None,
) -> list[Track]:
    """Return what the detector makes of each chosen channel of a file or of samples."""
    if isinstance(sample_rate, Config):
        require_rate(sample_rate)
    if isinstance(audio, bytes | bytearray | memoryview) and begins_a_file(audio):
        audio = io.BytesIO(audio)
    if not _is_file(audio):
        if track not in (None, 1):
            raise AudioError(f"there is no track {track}: only a file can have several")
        if sample_rate is None:
            raise AudioError("samples need their sample_rate; pass a file's bytes in io.BytesIO")
        return analyse_blocks(
            _slices(cast(Chunk, audio)), sample_rate, config, channel, keep_blocks
        )
    with AudioFile(audio, track) as file, naming(file.path):
        if sample_rate not in (None, file.sample_rate):
            raise AudioError(f"is at {file.sample_rate} Hz, not {sample_rate}; omit sample_rate")
        blocks = file.blocks(on_progress)
        return analyse_blocks(blocks, file.sample_rate, config, channel, keep_blocks)


def analyse_blocks(
    blocks: Iterable[np.ndarray],
    sample_rate: float,
    config: Config | None,
    channel: Channel,
    keep_blocks: bool,
    watch: Callable[[Detector], None] | None = None,
) -> list[Track]:
    """Feed one block or more to a fresh detector for each chosen channel.

    `watch` is shown each detector after each block.
    """
    blocks = iter(blocks)
    first = next(blocks)
    if first.ndim > 1:
        mono(first[:2])  # checks the shape, before picking a channel changes it
    numbers = chosen_channels(channel, first.shape[1] if first.ndim > 1 else 1)
    blocks = itertools.chain([first], blocks)
    if channel == "talkers" and len(numbers) > 1:
        return find_talkers(blocks, sample_rate, config, len(numbers))
    tracks = [Track(sample_rate, config, number, keep_blocks) for number in numbers]
    for block in blocks:
        for track in tracks:
            track.feed(block)
            if watch:
                watch(track.detector)
    for track in tracks:
        track.finish()
    return tracks


def _is_file(audio: Audio) -> TypeGuard[File]:
    return isinstance(audio, str | os.PathLike) or hasattr(audio, "read")


def _slices(audio: Chunk) -> Iterable[np.ndarray]:
    samples = (
        mono(audio) if isinstance(audio, bytes | bytearray | memoryview) else np.asarray(audio)
    )
    if samples.ndim == 0:
        raise AudioError(f"audio must be a path or samples, not {type(audio).__name__}")
    starts = range(0, max(len(samples), 1), SLICE_FRAMES)
    return (samples[start : start + SLICE_FRAMES] for start in starts)
