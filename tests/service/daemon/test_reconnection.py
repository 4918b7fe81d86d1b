"""Connections that break on the sender's side, and still look alive to the daemon."""

import contextlib
import os
import select
import signal
import socket
import threading
from types import SimpleNamespace

import pytest

import vad
from tests.service.daemon.test_ingest import Dealer
from tests.service.rig import ANY_PORT, Daemon, talking, wait_until
from vad.audio.source import TimedChunk
from vad.service.client.relay import relay


@pytest.fixture(scope="module")
def daemon():
    with Daemon("--ingest", ANY_PORT) as shared:
        yield shared


class Gateway:
    """Passes one connection at a time on to an endpoint, and never closes the far side."""

    def __init__(self, cleanup, endpoint):
        self._target = "127.0.0.1", int(endpoint.rpartition(":")[2])
        self._server = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._cleanup = cleanup
        self.endpoint = f"tcp://127.0.0.1:{self._server.getsockname()[1]}"
        self.clients = []
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with contextlib.suppress(OSError, ValueError):
            while True:
                near = self._cleanup.enter_context(self._server.accept()[0])
                far = self._cleanup.enter_context(socket.create_connection(self._target))
                self.clients.append(near)
                other = {near: far, far: near}
                with contextlib.suppress(ConnectionError):
                    while data := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                        other[ready].sendall(data)


def test_a_sender_takes_its_names_back_after_a_reset(daemon, tap, cleanup):
    listener, gateway = tap(daemon.publish), Gateway(cleanup, daemon.ingest)
    with vad.Sender(gateway.endpoint, timeout=30) as sender:
        stream = sender.open("a", 16000)
        listener.read()
        stream.send(talking())
        sender.open("only ended", 16000)  # by its answer, the audio before it has arrived
        gateway.clients[0].shutdown(socket.SHUT_RDWR)
        wait_until(lambda: len(gateway.clients) == 2)
        stream.send(talking())
    listener.until(stream="only ended", ended="end_of_input")
    _, first, _, second = listener.events("a")
    assert (first["reason"], second["reason"]) == ("input_lost", "end_of_input")
    assert first["run"] != second["run"]


def test_late_audio_from_the_old_connection_does_not_take_the_stream_back(daemon, cleanup):
    old, new = Dealer(cleanup, daemon.ingest), Dealer(cleanup, daemon.ingest)
    old.audio(bytes(20))
    token = old.reply()["token"]
    new.audio(bytes(200), token=token)
    new.send(type="sync", stream="a")
    assert new.reply()["type"] == "synced"
    old.audio(bytes(2000), token=token)
    assert "already in use" in old.reply()["reason"]
    new.send(type="end", stream="a")
    assert new.reply()["samples"] == 110


def test_a_relay_has_its_own_timeout_once_the_daemon_has_answered(hub):
    daemon = hub()

    def chunks():
        yield TimedChunk(talking(), 16000, 0)
        daemon.process.send_signal(signal.SIGSTOP)
        while True:
            yield TimedChunk(talking(), 16000, 0)

    with (
        pytest.raises(vad.VadError, match=r"no answer from .* for 0\.5 s"),
        vad.Sender(daemon.ingest, timeout=30) as sender,
    ):
        relay(SimpleNamespace(chunks=chunks()), sender, "a", timeout=0.5)


def test_the_late_answer_to_an_end_is_not_taken_for_the_next_streams(daemon):
    with vad.Sender(daemon.ingest) as sender:
        first = sender.open("late", 16000)
        first.send(bytes(2000))
        sender.set_timeout(0.2)
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED)
            with pytest.raises(vad.VadError, match="no answer"):
                first.end("input_lost")
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        sender.set_timeout(60)
        second = sender.open("late", 16000)
        second.send(bytes(6000))
        second.end()  # raises unless the daemon confirms this stream's own samples
