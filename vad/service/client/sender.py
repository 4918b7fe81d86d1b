"""Sending audio to a daemon's `--ingest` endpoint."""

import contextlib
import time
from collections.abc import Callable
from typing import Self

import numpy as np

from vad.core.errors import AudioError, VadError
from vad.core.intake.chunks import Chunk, as_array, channels_of, require_headerless
from vad.core.intake.encodings import DEFAULT_ENCODING, ENCODINGS, Encoding, encoding_named
from vad.service.client.connection import Connection
from vad.service.protocol import wire
from vad.service.protocol.ingest import Audio, End, EndReason, Sync
from vad.service.protocol.sockets import KeyFolder, NoAnswerError

PIECE_BYTES = 2**16
# A stream that runs ahead of real time gives way to live ones, after each burst of so much audio.
BURST_SECONDS = 4.0
SYNC_SECONDS = 1.0  # a longer wait means that the daemon restarted, and will not answer
PARTING_SECONDS = 0.5
_ENCODING_OF = {ENCODINGS[name].stored: name for name in ("u8", "s16le", "s32le", "f32le", "f64le")}


class Sender:
    """One connection to a daemon, for any number of streams. Use it from one thread at a time.

    A call waits while the daemon is behind, and raises `VadError` after `timeout` seconds.
    """

    def __init__(self, endpoint: str, *, keys: KeyFolder = None, timeout: float = 10) -> None:
        self._connection = Connection(endpoint, keys, timeout)
        self._streams: dict[str, RemoteStream] = {}

    def open(
        self, name: str, sample_rate: int, *, encoding: str = DEFAULT_ENCODING
    ) -> RemoteStream:
        """Start a stream. Raises `VadError` if its name is taken or the daemon is full."""
        wire.require_name(name)
        if name in self._streams:
            raise VadError(f"the name {name!r} is already in use")
        self._streams[name] = RemoteStream(
            name, sample_rate, encoding_named(encoding), self._connection, self._streams.pop
        )
        return self._streams[name]

    def set_timeout(self, seconds: float) -> None:
        self._connection.set_timeout(seconds)

    def close(self, reason: EndReason = "end_of_input") -> None:
        """End every stream, wait until the daemon has all of their audio, and disconnect."""
        errors = []
        with contextlib.closing(self._connection):
            for stream in list(self._streams.values()):
                try:
                    stream.end(reason)
                except NoAnswerError:
                    raise
                except VadError as error:  # the other streams' audio can still arrive
                    errors.append(error)
        if errors:
            raise errors[0]

    def abandon(self) -> None:
        """End every stream with the reason "shutdown", and give the daemon a moment to hear it."""
        self.set_timeout(PARTING_SECONDS)
        with contextlib.suppress(VadError):
            self.close("shutdown")
        self._streams.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type:
            self._connection.close()  # the daemon sees the sender vanish
        else:
            self.close()


class RemoteStream:
    """A stream that `Sender.open` has started."""

    def __init__(
        self,
        name: str,
        sample_rate: int,
        encoding: Encoding,
        connection: Connection,
        on_end: Callable[[str], object],
    ) -> None:
        self.name = name
        self.sample_rate = sample_rate
        self._encoding = encoding
        self._connection = connection
        self._on_end = on_end
        self._headers: dict[tuple[np.dtype, tuple[int, ...]], bytes] = {}
        self._sent = 0  # samples
        self._burst_from, self._burst_began = 0, time.monotonic()
        self._ended = False
        self._receipts = receipts = connection.follow(name)
        self.send(b"")
        connection.require(lambda: receipts.opened or receipts.refusal is not None)
        self._raise_if_refused()
        self._headers.clear()  # from now on they carry the token

    def send(self, chunk: Chunk) -> None:
        """Send samples of any length: an array of (n,) or (n, channels), or mono bytes."""
        if self._ended:
            raise VadError(f"the stream {self.name!r} has ended")
        self._raise_if_refused()
        if not self._sent:
            require_headerless(chunk)
        samples = as_array(chunk, self._encoding)
        header = self._header(samples)
        step = max(1, PIECE_BYTES * len(samples) // (samples.nbytes or 1))
        for start in range(0, len(samples) or 1, step):
            piece = samples[start : start + step]
            self._connection.send(header + piece.tobytes())
            self._sent += len(piece)
            if self._sent - self._burst_from >= BURST_SECONDS * self.sample_rate:
                if time.monotonic() - self._burst_began < BURST_SECONDS / 2:
                    self._sync(SYNC_SECONDS)
                self._burst_from, self._burst_began = self._sent, time.monotonic()

    def end(self, reason: EndReason = "end_of_input") -> None:
        """End the stream. Raises `VadError` unless the daemon has had every sample."""
        if self._ended:
            return
        self._ended, receipts = True, self._receipts
        self._on_end(self.name)
        if reason == "input_lost":
            self._connection.keep_place(self.name)
        self._connection.send(wire.encode(End(self.name, reason, receipts.token)))
        self._connection.require_end(self.name)
        if not receipts.ended:  # replies still to come would pass for the next stream's
            self._sync()
        self._raise_if_refused()
        if missing := self._sent - receipts.samples:
            raise VadError(
                "the connection broke or the daemon restarted: "
                f"up to {missing / self.sample_rate:.1f} s of {self.name!r} did not reach it"
            )

    def _sync(self, patience: float | None = None) -> None:
        self._receipts.synced = False
        self._connection.send(wire.encode(Sync(self.name)))
        self._connection.wait(lambda: self._receipts.synced, patience)

    def _header(self, samples: np.ndarray) -> bytes:
        layout = samples.dtype, samples.shape[1:]
        if layout not in self._headers:
            if samples.dtype not in _ENCODING_OF:
                known = ", ".join(dtype.name for dtype in _ENCODING_OF)
                raise AudioError(f"samples to send must be one of {known}, not {samples.dtype}")
            form = int(self.sample_rate), channels_of(samples), _ENCODING_OF[samples.dtype]
            request = Audio(self.name, *form, self._receipts.token)
            self._headers[layout] = wire.encode(request) + b"\n"
        return self._headers[layout]

    def _raise_if_refused(self) -> None:
        if self._receipts.refusal is not None:
            raise VadError(f"the daemon refused {self.name!r}: {self._receipts.refusal}")
