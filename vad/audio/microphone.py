"""A microphone that comes back after it was unplugged, or its sound server died or froze."""

import logging
import math
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Self

import msgspec
import numpy as np

from vad.audio.capture import RECORD_HEADER, Failed, Opened
from vad.audio.devices import DEFAULT_DEVICE
from vad.audio.source import Chunk, Gap
from vad.core.errors import AudioError

log = logging.getLogger(__name__)

# -P keeps a file in the working folder from standing in for a module.
CAPTURE_COMMAND = [sys.executable, "-P", "-m", "vad.audio.capture"]
OPEN_SECONDS = 10.0  # a Bluetooth headset takes several to switch to its microphone
FROZEN_SECONDS = 1.0  # about sixty callbacks
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.25, 2.0


class Microphone:
    """Records at the device's own rate. Raises `AudioError` only if it cannot open at the start.

    `pause`, `resume` and `close` may be called while another thread reads `chunks`.
    """

    def __init__(self, device: str | int | None = None) -> None:
        self._device = DEFAULT_DEVICE if device is None else str(device)
        self._changed = threading.Condition()
        self._paused = self._closed = False
        self._capture = _Capture(self._device)
        try:
            self.name = self._capture.wait_until_open().device
        except BaseException:
            self._capture.stop()
            raise
        if self._device.isdecimal():
            self._device = self.name  # numbers shift when a device is unplugged

    def chunks(self) -> Iterator[Chunk | Gap]:
        """Yield audio until closed, with a `Gap` wherever some went missing."""
        lost, delay = False, FIRST_RETRY_SECONDS
        while capture := self._running_capture():
            try:
                for item in capture.chunks():
                    if lost:
                        log.info("the microphone is back")
                        lost, delay = False, FIRST_RETRY_SECONDS
                    yield item
            except AudioError as error:
                if capture.stopped:  # by `pause` or `close`
                    continue
                capture.stop()
                if not lost:
                    log.warning("lost the microphone: %s; retrying until it is back", error)
                    lost = True
                    yield Gap()
                with self._changed:
                    self._changed.wait(delay)
                delay = min(2 * delay, LONGEST_RETRY_SECONDS)

    def pause(self) -> None:
        """Release the device, so that nothing is captured."""
        with self._changed:
            self._paused = True
            self._capture.stop()

    def resume(self) -> None:
        with self._changed:
            self._paused = False
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._capture.stop()
            self._changed.notify_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _running_capture(self) -> "_Capture | None":
        with self._changed:
            self._changed.wait_for(lambda: self._closed or not self._paused)
            if self._closed:
                return None
            if self._capture.stopped:
                self._capture = _Capture(self._device)
            return self._capture


class _Capture:
    """One run of the capture program. A thread reads it, as only a queue has a portable timeout."""

    def __init__(self, device: str) -> None:
        self.stopped = False
        self._opened: Opened | None = None
        self._output: queue.Queue[bytes] = queue.Queue(maxsize=8)
        self._process = subprocess.Popen(
            [*CAPTURE_COMMAND, device],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # ALSA prints a page about every card that it lacks
        )
        threading.Thread(target=self._read, name="vad-capture", daemon=True).start()

    def wait_until_open(self) -> Opened:
        if self._opened is None:
            report = _decode_report(self._take(OPEN_SECONDS))
            if isinstance(report, Failed):
                raise AudioError(report.cause)
            self._opened = report
        return self._opened

    def chunks(self) -> Iterator[Chunk | Gap]:
        """Yield audio until it stops, which raises `AudioError`."""
        opened = self.wait_until_open()
        patience, last_wall = OPEN_SECONDS, math.inf
        while True:
            record = self._take(patience)
            wall, overflowed = RECORD_HEADER.unpack_from(record)
            if overflowed:
                log.warning("the microphone overflowed, and audio was lost")
                yield Gap()
            elif wall - last_wall > FROZEN_SECONDS:  # as when the whole machine slept
                log.warning("the microphone skipped %.1f s", wall - last_wall)
                yield Gap()
            samples = np.frombuffer(record[RECORD_HEADER.size :], np.float32)
            yield Chunk(samples.reshape(-1, opened.channels), opened.rate, wall)
            patience, last_wall = FROZEN_SECONDS, wall

    def stop(self) -> None:
        self.stopped = True
        self._process.kill()

    def _take(self, patience: float) -> bytes:
        try:
            data = b"" if self.stopped else self._output.get(timeout=patience)
        except queue.Empty:
            raise AudioError(f"the audio device has not answered for {patience:g} s") from None
        if not data:
            raise AudioError("the audio device stopped")
        return data

    def _read(self) -> None:
        with self._process as process:  # closes the pipes, and waits for the exit
            assert process.stdout
            line = process.stdout.readline()
            if line.endswith(b"\n"):
                self._put(line)
                if isinstance(opened := _decode_report(line), Opened):
                    size = RECORD_HEADER.size + 4 * opened.frames * opened.channels
                    while len(record := process.stdout.read(size)) == size:
                        self._put(record)
            self._put(b"")

    def _put(self, data: bytes) -> None:
        while True:
            try:
                return self._output.put(data, timeout=0 if self.stopped else 0.1)
            except queue.Full:
                if self.stopped:  # nobody will take it
                    return


def _decode_report(line: bytes) -> Opened | Failed:
    return msgspec.json.decode(line, type=Opened | Failed)
