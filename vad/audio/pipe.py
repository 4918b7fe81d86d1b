"""WAV or raw PCM from a pipe, read as it arrives.

libsndfile decodes the samples but is not given the pipe: it would stop at a placeholder length,
wait for whole buffers, and block Ctrl-C.
"""

import io
import math
import os
import struct
import time
from collections.abc import Iterator
from typing import NamedTuple

import soundfile

from vad.audio.headers import PLACEHOLDER_SIZES
from vad.audio.libsndfile import DEEP_TYPES
from vad.audio.pcm import ENCODINGS
from vad.audio.source import Chunk
from vad.core.errors import AudioError

READ_BYTES = 2**16
LONGEST_HEADER = 2**24  # leaves room for cover art ahead of the samples
WAV_STARTS = (b"RIFF", b"RIFX", b"RF64")
SAMPLE_BYTES = {
    **dict.fromkeys(["PCM_U8", "ULAW", "ALAW"], 1),
    **{"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8},
}


class _Layout(NamedTuple):
    """How the samples lie, in the terms of `soundfile.read`."""

    samplerate: int
    channels: int
    subtype: str
    endian: str


def read_pipe(
    descriptor: int, rate: int | None = None, channels: int = 1, encoding: str = "s16le"
) -> Iterator[Chunk]:
    """Yield a pipe's audio. The other arguments describe it if it has no WAV header."""
    pending = _read_up_to(descriptor, 12)
    if not pending:
        raise AudioError("is empty")
    if pending[:4] in WAV_STARTS and pending[8:] == b"WAVE":
        layout, unread = _read_wav_header(descriptor, pending)
        pending = b""
    elif rate is None:
        raise AudioError("has no WAV header; for raw PCM give its --rate")
    else:
        layout, unread = _Layout(rate, channels, ENCODINGS[encoding].subtype, "LITTLE"), math.inf

    frame_bytes = layout.channels * SAMPLE_BYTES[layout.subtype]
    dtype = DEEP_TYPES.get(layout.subtype, "int16")
    has_samples = False
    while True:
        if whole := len(pending) - len(pending) % frame_bytes:
            frames, pending = io.BytesIO(pending[:whole]), pending[whole:]
            samples, _ = soundfile.read(frames, dtype=dtype, format="RAW", **layout._asdict())
            has_samples = True
            yield Chunk(samples, layout.samplerate, time.time())
        if not (arrived := os.read(descriptor, int(min(READ_BYTES, unread)))):
            break
        pending += arrived
        unread -= len(arrived)
    if not has_samples:
        raise AudioError("holds no samples")


def _read_wav_header(descriptor: int, start: bytes) -> tuple[_Layout, float]:
    """Read up to the first sample. Return the layout, and how many bytes of samples follow."""
    order, endian = (">", "BIG") if start[:4] == b"RIFX" else ("<", "LITTLE")
    header = bytearray(start)
    while True:
        header += _read_header_part(descriptor, 8)
        name, size = struct.unpack(f"{order}4sI", header[-8:])
        if name == b"data":
            break
        if len(header) + size > LONGEST_HEADER:
            raise AudioError(f"its WAV header is longer than {LONGEST_HEADER // 2**20} MiB")
        header += _read_header_part(descriptor, size + size % 2)

    try:
        wav = soundfile.info(io.BytesIO(header))
    except soundfile.LibsndfileError as error:
        raise AudioError(f"its WAV header is unreadable: {error.error_string}") from None
    if wav.subtype not in SAMPLE_BYTES:
        raise AudioError(f"{wav.subtype_info} cannot be read from a pipe; decode it to PCM first")

    # A writer that cannot seek only guesses the length, so believe it only if tags are to follow.
    (riff_size,) = struct.unpack(f"{order}I", start[4:8])
    guessed = size == 0 or any(size in sizes for sizes in PLACEHOLDER_SIZES)
    tags_follow = not guessed and riff_size >= len(header) + size
    layout = _Layout(wav.samplerate, wav.channels, wav.subtype, endian)
    return layout, size if tags_follow else math.inf


def _read_header_part(descriptor: int, size: int) -> bytes:
    part = _read_up_to(descriptor, size)
    if len(part) < size:
        raise AudioError("ends inside its WAV header")
    return part


def _read_up_to(descriptor: int, size: int) -> bytes:
    data = bytearray()
    while len(data) < size and (arrived := os.read(descriptor, size - len(data))):
        data += arrived
    return bytes(data)
