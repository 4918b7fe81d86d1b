"""A sender's socket, and what the daemon's replies have said of each stream."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakValueDictionary

import zmq

from vad.common.text import printable
from vad.service.protocol import wire
from vad.service.protocol.ingest import QUEUED_MESSAGES, Reply, Sync
from vad.service.protocol.sockets import KeyFolder, connect, no_answer

log = logging.getLogger(__name__)

REPLY_SECONDS = 0.05  # how often to look for a refusal while sending


@dataclass
class Receipts:
    """What the daemon has confirmed of one stream."""

    opened: bool = False
    ended: bool = False
    synced: bool = False
    samples: int = 0
    refusal: str | None = None
    token: str | None = None

    def note(self, reply: Reply) -> None:
        if reply.type == "refused":
            self.refusal = printable(reply.reason or "")
        elif reply.type == "synced":
            self.synced = True
        elif reply.type == "opened":
            if self.opened:
                log.warning("stream %r: the daemon lost it, and began a new run", reply.stream)
            self.opened, self.token = True, reply.token
        elif reply.type in ("ended", "expired"):
            self.samples += reply.samples or 0
            self.opened, self.ended = False, reply.type == "ended"


class Connection:
    """Sends for any number of streams, and notes each reply in its stream's receipts."""

    def __init__(self, endpoint: str, keys: KeyFolder, timeout: float) -> None:
        self._receipts: WeakValueDictionary[str | None, Receipts] = WeakValueDictionary()
        self._tokens: dict[str, str | None] = {}  # of streams whose input may come back
        self._unanswered_ends: set[str] = set()
        self._endpoint = endpoint
        self._replies_due = 0.0
        self._socket = connect(zmq.DEALER, endpoint, keys, sndhwm=QUEUED_MESSAGES, rcvhwm=0)
        self.set_timeout(timeout)

    def follow(self, name: str) -> Receipts:
        """Return new receipts for a name, which are kept up for as long as the caller has them."""
        if name in self._unanswered_ends:  # late replies would pass for the new stream's
            late = self._receipts[name] = Receipts()
            self.send(wire.encode(Sync(name)))
            self.require(lambda: late.synced)
            self._unanswered_ends.remove(name)
        receipts = self._receipts[name] = Receipts(token=self._tokens.pop(name, None))
        return receipts

    def keep_place(self, name: str) -> None:
        """Have a name open with its old token next time, so that a full daemon takes it back."""
        self._tokens[name] = self._receipts[name].token

    def require_end(self, name: str) -> None:
        """Wait until the daemon has ended a stream, or has refused it."""
        receipts = self._receipts[name]
        self._unanswered_ends.add(name)
        self.require(lambda: receipts.ended or receipts.refusal is not None)
        self._unanswered_ends.remove(name)

    def set_timeout(self, seconds: float) -> None:
        self._timeout = seconds
        self._socket.sndtimeo = round(1000 * seconds)

    def send(self, message: bytes) -> None:
        try:
            self._socket.send(message)
        except zmq.Again:
            raise no_answer(self._endpoint, "--ingest", self._timeout) from None
        if (now := time.monotonic()) >= self._replies_due:
            self._replies_due = now + REPLY_SECONDS
            self._read_replies()

    def require(self, done: Callable[[], bool]) -> None:
        if not self.wait(done):
            raise no_answer(self._endpoint, "--ingest", self._timeout)

    def wait(self, done: Callable[[], bool], seconds: float | None = None) -> bool:
        """Read replies until `done`, and tell whether that came within `seconds` or the timeout."""
        deadline = time.monotonic() + (seconds or self._timeout)
        while not done():
            if not self._socket.poll(max(0, round(1000 * (deadline - time.monotonic())))):
                return False
            self._read_replies()
        return True

    def close(self) -> None:
        self._socket.close()

    def _read_replies(self) -> None:
        while self._socket.poll(0):
            reply = wire.decode(self._socket.recv_multipart()[-1], Reply)
            if receipts := self._receipts.get(reply.stream):
                receipts.note(reply)
