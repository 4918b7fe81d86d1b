"""Compressed audio, the sound of videos and unfinished WAVs, through FFmpeg."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from vad.audio.decoder import SAMPLES_PER_READ, NotAudioError, cut_short
from vad.audio.headers import TAGS, Header
from vad.core.errors import AudioError

# Containers that hold their own sound. Playlists are left out, as they open other files and URLs.
CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,dv,eac3,flac,flv,loas,matroska,mov,mp3,mpc,mpc8,"
    "mpeg,mpegts,mxf,nistsphere,ogg,oma,rm,shn,tak,tta,voc,w64,wav,wv"
)
ENCODINGS = {"u8": "PCM_U8", "s16": "PCM_16", "s32": "PCM_24", "flt": "FLOAT", "dbl": "DOUBLE"}
TIMING_SLACK = 0.2  # seconds by which codec delay and rounding can move a timestamp or a length
LONGEST_GAP = 3600  # seconds; a longer jump in the timestamps is damage, not a pause

# Demuxers skip damage and tell only the log, which PyAV keeps off and rids of repeats by default.
av.logging.set_level(max(av.logging.get_level() or 0, av.logging.ERROR))
av.logging.set_skip_repeated(False)


class FFmpegDecoder:
    def __init__(self, path: Path, header: Header) -> None:
        options = {"format_whitelist": CONTAINERS}
        if header.open_ended:
            options["ignore_length"] = "1"
        try:
            with av.logging.Capture() as self._log:
                # The prefix keeps a name with a colon from being taken for a URL.
                self._container = av.open(f"file:{path}", "r", container_options=options)
        except av.FFmpegError as error:
            raise _unreadable(error, self._log) from None
        # Probing a chain of Ogg streams for its length fails thus, though the chain decodes well.
        self._log = [entry for entry in self._log if "replace stream" not in entry[2]]
        stream = self._container.streams.best("audio")
        if not isinstance(stream, av.AudioStream):
            self.close()
            raise NotAudioError("has no sound track")
        codec = stream.codec_context
        if codec is None or not (codec.sample_rate and codec.format and codec.channels):
            self.close()
            raise NotAudioError("not audio in any known format")
        codec.thread_count = 1
        if codec.name == "flac":
            codec.options = {"err_detect": "crccheck+explode"}
        self._stream = stream
        self._format = codec.format
        self._open_ended = header.open_ended
        self._frames = 0
        self.sample_rate = codec.sample_rate
        self.channels = codec.channels
        self.encoding = _encoding(codec.codec, codec.format)
        self.expected_duration = (self._container.duration or 0) / av.time_base or None

    def blocks(self) -> Iterator[np.ndarray]:
        blocks = self._gathered()
        while True:
            # Captures are per thread, so none may stay open while the caller reads another file.
            with av.logging.Capture() as log:
                try:
                    block = next(blocks, None)
                except av.FFmpegError as error:
                    raise self._damage(log[-1][2] if log else error.strerror) from None
            for level, source, message in self._log + log:
                if level <= av.logging.ERROR and source == self._container.format.name:
                    raise self._damage(message)
            if block is None:
                return self._require_stated_length()
            yield block

    def close(self) -> None:
        self._container.close()

    def _gathered(self) -> Iterator[np.ndarray]:
        """Join the codec's short frames into blocks."""
        pieces, size = [], 0
        for piece in self._without_gaps():
            pieces.append(piece)
            size += piece.size
            if size >= SAMPLES_PER_READ:
                yield self._joined(pieces)
                pieces, size = [], 0
        if pieces:
            yield self._joined(pieces)

    def _joined(self, pieces: list[np.ndarray]) -> np.ndarray:
        planes = np.concatenate(pieces, axis=1)  # a row for each channel, or one row of them all
        if planes.dtype == np.uint8:
            planes = (planes.astype(np.int16) - 128) << 8
        if self.channels == 1:
            return planes[0]
        return np.stack(list(planes), axis=1).reshape(-1, self.channels)

    def _without_gaps(self) -> Iterator[np.ndarray]:
        """Put silence where a track starts late or pauses, so that times match a player's."""
        origin = (self._container.start_time or 0) / av.time_base
        for frame in self._uniform():
            planes = frame.to_ndarray()
            gap = (frame.time or origin) - origin - self._frames / self.sample_rate
            if gap > TIMING_SLACK:
                yield from self._silence(gap, like=planes)
            self._frames += frame.samples
            yield planes

    def _silence(self, seconds: float, like: np.ndarray) -> Iterator[np.ndarray]:
        if seconds > LONGEST_GAP:
            raise self._damage(f"the timestamps jump by {seconds:.0f} s")
        frames = round(seconds * self.sample_rate)
        for start in range(0, frames, self.sample_rate):
            length = min(self.sample_rate, frames - start) * self.channels // len(like)
            yield np.full((len(like), length), 128 if like.dtype == np.uint8 else 0, like.dtype)
        self._frames += frames

    def _uniform(self) -> Iterator[av.AudioFrame]:
        """Hold rate and channels steady; broadcasts and joined files change them on the way."""
        sample_format, layout = self._format, self._stream.codec_context.layout
        wanted = (self.sample_rate, layout, sample_format.name)
        current, resampler = wanted, None
        for frame in self._decoded():
            if (found := (frame.sample_rate, frame.layout, frame.format.name)) != current:
                yield from resampler.resample(None) if resampler else ()
                current = found
                resampler = av.AudioResampler(sample_format, layout, self.sample_rate)
            yield from resampler.resample(frame) if resampler else (frame,)
        yield from resampler.resample(None) if resampler else ()

    def _decoded(self) -> Iterator[av.AudioFrame]:
        for packet in self._container.demux(self._stream):
            try:
                yield from self._stream.decode(packet)
            except av.InvalidDataError:
                # Neither a tag between frames nor a dead recorder's last half sample is damage.
                if not (self._open_ended or bytes(packet).startswith(TAGS)):
                    raise

    def _require_stated_length(self) -> None:
        stream = self._stream
        if self._open_ended or self._container.format.name == "avi":
            return  # an AVI's length counts empty chunks, so it was checked in bytes instead
        is_stated = self._container.duration_estimation_method == "stream"
        if is_stated and stream.duration and stream.time_base:
            found = self._frames / self.sample_rate
            promised = float(stream.duration * stream.time_base)
            if found < promised - TIMING_SLACK:
                raise cut_short(found, promised)

    def _damage(self, cause: str | None) -> AudioError:
        return AudioError(f"damaged near {self._frames / self.sample_rate:.1f} s: {cause}".strip())


def _unreadable(error: av.FFmpegError, log: list[tuple[int, str, str]]) -> AudioError:
    complaints = [message.strip() for level, _, message in log if level <= av.logging.ERROR]
    if not complaints or "whitelist" in complaints[0]:
        return NotAudioError("not audio in any known format")
    return AudioError(f"damaged, or not audio: {complaints[0]}")


def _encoding(codec: av.Codec, sample_format: av.AudioFormat) -> str:
    if codec.name.startswith("pcm_s32"):
        return "PCM_32"
    if not codec.lossless:
        return "PCM_16"  # lossy codecs decode to floats, but have no depth of their own
    return ENCODINGS.get(sample_format.packed.name, "DOUBLE")
