"""The daemon's own input: a microphone, file or pipe, read by a thread that may block."""

import contextlib
import queue
import socket
import threading
from pathlib import Path

from vad.audio.file import naming
from vad.audio.source import Chunk, Gap
from vad.core.timing import SAMPLE_RATE
from vad.service.inputs import Input
from vad.service.streams import Streams

QUEUED_CHUNKS = 16


class LocalInput:
    """Feeds one stream. Call `receive` whenever `socket` is readable."""

    def __init__(self, source: Input, name: str, streams: Streams) -> None:
        self._source = source
        self._streams = streams
        self.stream = streams.open(name, SAMPLE_RATE)
        self.started = self.ended = False
        # None is the end of the input.
        self._queue: queue.Queue[Chunk | Gap | Exception | None] = queue.Queue(QUEUED_CHUNKS)
        self.socket, self._bell = socket.socketpair()
        self._thread = threading.Thread(target=self._read, name="vad-input", daemon=True)
        self._closed = False
        if not source.is_recording:
            self.start()

    def start(self) -> None:
        self.started = True
        self._thread.start()

    def receive(self) -> None:
        """Feed what the thread has read. Raises whatever error stopped it."""
        for _ in self.socket.recv(QUEUED_CHUNKS):
            match self._queue.get():
                case Chunk(samples, rate, wall):
                    with naming(Path(self._source.description)):
                        self.stream.feed(samples, rate, wall)
                case Gap():
                    self.stream.lose_input()
                case Exception() as error:
                    raise error
                case None:
                    self.ended = True
                    self._streams.close(self.stream, "end_of_input")

    def follow_pause(self) -> None:
        """Release the microphone while its stream is paused."""
        if microphone := self._source.microphone:
            if self.stream.input == "paused":
                microphone.pause()
            else:
                microphone.resume()

    def close(self) -> None:
        self._closed = True
        with contextlib.suppress(queue.Empty):
            self._queue.get_nowait()  # makes room, in case the thread is waiting for some
        if self.started and self._source.is_recording:
            self._thread.join(timeout=1)  # a file must not be closed under its reader
        self.socket.close()
        self._bell.close()

    def _read(self) -> None:
        try:
            for item in self._source.chunks:
                self._hand_over(item)
                if self._closed:
                    return
        except Exception as error:
            self._hand_over(error)
        else:
            self._hand_over(None)

    def _hand_over(self, item: Chunk | Gap | Exception | None) -> None:
        if not self._closed:
            self._queue.put(item)
            with contextlib.suppress(OSError):  # closed meanwhile
                self._bell.send(b"!")
