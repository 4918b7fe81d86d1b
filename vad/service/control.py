"""Commands to a running daemon: both the asking and the answering."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import msgspec
import zmq

from vad.core.errors import VadError
from vad.core.text import printable
from vad.service import wire
from vad.service.sockets import Binder, KeyFolder, address_of, connect

if TYPE_CHECKING:
    from vad.service.streams import Streams

log = logging.getLogger(__name__)

LONGEST_REQUEST = 4096  # bytes
LONGEST_FRAME = 2**20  # past this ZeroMQ hangs up, and no reason can be given


class Request(msgspec.Struct, forbid_unknown_fields=True):
    command: Literal["status", "pause", "resume", "threshold"]
    stream: str | None = None  # None is every stream, those that open later included
    value: float | None = None


class Reply(msgspec.Struct, omit_defaults=True):
    v: int
    ok: bool
    streams: list[wire.LevelMessage] | None = None
    reason: str | None = None


def ask(
    endpoint: str, request: Request, *, keys: KeyFolder = None, timeout: float = 3
) -> list[wire.LevelMessage]:
    """Have a daemon carry out a command, and return the streams as they then stand."""
    if request.stream is not None:
        wire.require_name(request.stream)
    with connect(zmq.REQ, endpoint, keys, sndtimeo=round(1000 * timeout)) as socket:
        try:
            socket.send(wire.encode(request))
            answered = socket.poll(round(1000 * timeout))
        except zmq.Again:
            answered = 0
        if not answered:
            raise VadError(
                f"no answer from {endpoint} for {timeout:g} s; "
                "is it a daemon's --control endpoint, and do the keys match?"
            )
        reply = wire.decode(socket.recv(), Reply)
    if not reply.ok:
        raise VadError(printable(reply.reason or "refused"))
    return reply.streams


class Control:
    """Answers commands. Call `receive` whenever `socket` is readable."""

    def __init__(
        self, binder: Binder, endpoint: str, streams: "Streams", after_pause: Callable[[], None]
    ) -> None:
        self.socket = binder.bind(zmq.REP, endpoint, rcvhwm=16, sndhwm=16, maxmsgsize=LONGEST_FRAME)
        self.address = address_of(self.socket)
        self._streams = streams
        self._after_pause = after_pause

    def receive(self) -> None:
        try:
            frames = self.socket.recv_multipart(zmq.NOBLOCK)
        except zmq.Again:  # it was not a request, and ZeroMQ dropped it
            return
        try:
            if len(frames) != 1 or len(frames[0]) > LONGEST_REQUEST:
                raise VadError(f"a request must be one frame of at most {LONGEST_REQUEST} bytes")
            request = wire.decode(frames[0], Request)
            self._obey(request)
            levels = [stream.levels() for stream in self._streams.select(request.stream)]
            reply = Reply(wire.VERSION, ok=True, streams=levels)
        except VadError as error:
            log.warning("refused a command: %s", error)
            reply = Reply(wire.VERSION, ok=False, reason=str(error))
        self.socket.send(wire.encode(reply))

    def _obey(self, request: Request) -> None:
        if (request.command == "threshold") != (request.value is not None):
            raise VadError("threshold needs a value, and the other commands take none")
        subject = "every stream" if request.stream is None else f"stream {request.stream!r}"
        if request.value is not None:
            self._streams.set_threshold(request.stream, request.value)
            log.info("set the threshold of %s to %g", subject, request.value)
        elif request.command != "status":
            self._streams.set_paused(request.stream, request.command == "pause")
            self._after_pause()
            log.info("%sd %s", request.command, subject)
