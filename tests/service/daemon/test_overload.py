"""A daemon with more audio than it has time for."""

import contextlib
import signal
import sys
import threading
import time

import numpy as np
import pytest

import vad
from tests.service.daemon.test_ingest import Dealer
from tests.service.rig import ANY_PORT, talking, wait_until
from tests.service.support import demo_pcm
from vad.service.client.control import ask
from vad.service.daemon.run import LONGEST_PIECE
from vad.service.protocol.control import Request

CAPACITY = 8  # live streams
SLOW_VAD = [
    sys.executable,
    "-c",
    f"""
import runpy, time, vad
from vad.service.daemon import ingest

def slow_feed(detector, samples, feed=vad.Detector.feed):
    time.sleep(len(samples) / detector.sample_rate / {CAPACITY})
    return feed(detector, samples)

vad.Detector.feed = slow_feed
ingest.TURN_BYTES, ingest.TURN_BYTES_A_STREAM = 2**15, 0  # so that a turn is still short
runpy.run_module("vad", run_name="__main__")
""",
]
CHUNK_SECONDS = 0.02
CHUNKS = [chunk.tobytes() for chunk in demo_pcm()[: 320 * 300].reshape(-1, 320)]


@pytest.fixture
def slow_hub(serve):
    return serve("--ingest", ANY_PORT, "--control", ANY_PORT, program=SLOW_VAD)


@contextlib.contextmanager
def playing(dealers, **header):
    """Send live audio for each name in `dealers`, which may change. Yield when each one began."""
    began, stop = {}, threading.Event()

    def play():
        sent = {}
        while not stop.wait(CHUNK_SECONDS / 2):
            for name, dealer in dealers.copy().items():
                due = int((time.time() - began.setdefault(name, time.time())) / CHUNK_SECONDS)
                for chunk in range(sent.get(name, 0), due):
                    dealer.audio(CHUNKS[chunk % len(CHUNKS)], stream=name, **header)
                sent[name] = due

    (player := threading.Thread(target=play)).start()
    try:
        yield began
    finally:
        stop.set()
        player.join()


def opened(dealer, name):
    dealer.audio(stream=name)
    assert dealer.reply()["type"] == "opened"
    return dealer


def is_behind(daemon):
    """Go by the latest word in the log, as a busy machine can hold a daemon up at any time."""
    return daemon.log.rfind("behind live audio") > daemon.log.rfind("caught up")


def is_taken(sender, name):
    with contextlib.suppress(vad.VadError):
        return sender.open(name, 16000)


@pytest.mark.parametrize("connections", [1, 3 * CAPACITY])
def test_it_tells_its_lag_refuses_newcomers_and_catches_up(slow_hub, tap, cleanup, connections):
    listener = tap(slow_hub.publish)
    pool = [Dealer(cleanup, slow_hub.ingest) for _ in range(connections)]
    dealers = {str(n): opened(pool[n % connections], str(n)) for n in range(3 * CAPACITY)}
    newcomer = cleanup.enter_context(vad.Sender(slow_hub.ingest, timeout=30))
    with playing(dealers) as began:
        wait_until(lambda: any(listener.read().get("lag", 0) > 3 for _ in range(100)))
        late = listener.messages[-1]
        status = ask(slow_hub.control, Request("status", late["stream"]), timeout=30)[0]
        with pytest.raises(vad.VadError, match=r"the daemon is \d+\.\d s behind"):
            newcomer.open("new", 16000)
    made = began[late["stream"]] + late["time"]
    assert late["lag"] == pytest.approx(late["received"] - made, abs=1)
    assert status.lag > 2
    assert status.load > 0.8
    assert is_behind(slow_hub)

    wait_until(lambda: not is_behind(slow_hub), 60)
    wait_until(lambda: is_taken(newcomer, "new"))  # it goes by the load of the last few seconds
    listener.until(stream="new")
    assert len(listener.events()) >= len(dealers)
    for event in listener.events():
        assert event["wall"] == pytest.approx(began[event["stream"]] + event["time"], abs=1)


def test_a_stream_whose_input_was_lost_is_no_newcomer(slow_hub, tap, cleanup):
    listener = tap(slow_hub.publish)
    sender = cleanup.enter_context(vad.Sender(slow_hub.ingest, timeout=60))
    sender.open("finished", 16000).end()
    sender.open("unplugged", 16000).end("input_lost")
    dealer = Dealer(cleanup, slow_hub.ingest)
    with playing({str(n): opened(dealer, str(n)) for n in range(3 * CAPACITY)}):
        wait_until(lambda: listener.read().get("lag", 0) > 1, 60)
        assert not is_taken(sender, "finished")
        assert is_taken(sender, "unplugged")
        sender.abandon()


def test_a_daemon_whose_turns_are_long_is_shown_as_busy(slow_hub, tap, cleanup):
    listener, dealer = tap(slow_hub.publish, "level/"), Dealer(cleanup, slow_hub.ingest)
    names = [str(n) for n in range(3 * CAPACITY)]
    for name in names:
        opened(dealer, name)
    for name in 3 * names:
        dealer.audio(b"".join(CHUNKS), stream=name)  # 6 s, so a turn takes 0.75 s
    wait_until(lambda: listener.read()["lag"] > 5, 60)
    assert listener.messages[-1]["load"] > 0.8


def test_it_stops_taking_streams_before_it_falls_behind(slow_hub, tap, cleanup):
    listener, dealers = tap(slow_hub.publish), {}
    with playing(dealers):
        for name in map(str, range(2 * CAPACITY)):
            dealer = Dealer(cleanup, slow_hub.ingest)
            dealer.audio(stream=name)
            if (reply := dealer.reply())["type"] == "refused":
                break
            dealers[name] = dealer
            time.sleep(0.4)
        assert "behind" in reply["reason"]
        assert 1 <= len(dealers) <= CAPACITY
        wait_until(lambda: listener.until(stream="0", type="state")["time"] > 6)
        wait_until(lambda: listener.until(stream="0", type="state")["lag"] < 0.5)


def test_of_too_many_streams_that_come_back_at_once_the_oldest_stay(slow_hub, tap, cleanup):
    listener, names = tap(slow_hub.publish), [str(n) for n in range(2 * CAPACITY)]
    dealer = Dealer(cleanup, slow_hub.ingest)
    with playing(dict.fromkeys(names, dealer), token="from before a restart"):
        wait_until(lambda: "refusing" in slow_hub.log)
        wait_until(lambda: not is_behind(slow_hub), 60)
    dealer.send(type="sync", stream="0")
    replies = list(iter(dealer.reply, {"v": 1, "type": "synced", "stream": "0"}))
    refused = {reply["stream"] for reply in replies if "at once" in reply.get("reason", "")}
    kept = names[: -len(refused)]
    assert 1 <= len(kept) < CAPACITY
    assert refused == set(names) - set(kept)
    wait_until(lambda: listener.read().get("ended") and listener.messages[-1]["stream"] == "15")
    assert {m["stream"] for m in listener.messages if m.get("ended") == "input_lost"} == refused


def test_a_sender_hears_of_a_late_refusal_and_its_oldest_stream_loses_nothing(slow_hub, cleanup):
    sender = cleanup.enter_context(vad.Sender(slow_hub.ingest, timeout=60))
    streams = [sender.open(str(n), 16000) for n in range(2 * CAPACITY)]

    def play():
        began = time.monotonic()
        for number, chunk in enumerate(5 * CHUNKS):
            time.sleep(max(0, began + number * CHUNK_SECONDS - time.monotonic()))
            for stream in streams:
                stream.send(chunk)

    with pytest.raises(vad.VadError, match=r"refused '\d+': the daemon is .*behind"):
        play()
    streams[0].end()  # raises unless the daemon had every sample
    with pytest.raises(vad.VadError, match="the daemon refused"):
        sender.close()


def test_audio_that_waited_through_a_stall_is_dated_when_it_was_made(hub, tap, cleanup):
    daemon = hub()
    listener, dealer = tap(daemon.publish), opened(Dealer(cleanup, daemon.ingest), "a")
    listener.read()
    with playing({"a": dealer}) as began:
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(4)
        daemon.process.send_signal(signal.SIGCONT)
        speech = listener.until(type="speech")
        wait_until(lambda: "caught up" in daemon.log)
    assert speech["received"] - speech["wall"] > 2
    assert speech["wall"] == pytest.approx(began["a"] + speech["time"], abs=1)


def test_a_file_that_keeps_it_busy_is_not_lag(slow_hub, tap, cleanup):
    listener, dealer = tap(slow_hub.publish), opened(Dealer(cleanup, slow_hub.ingest), "file")
    for chunk in 4 * CHUNKS:
        dealer.audio(chunk, stream="file")
    dealer.send(type="end", stream="file")
    wait_until(lambda: listener.read()["time"] > 12)
    opened(Dealer(cleanup, slow_hub.ingest), "new")
    listener.until(stream="file", ended="end_of_input")
    assert max(message.get("lag", 0) for message in listener.messages) < 1.5  # it took 3 s


def test_audio_messages_are_small_however_large_the_chunks(hub, tap):
    daemon = hub("--audio", "--pre-roll", 10)
    listener = tap(daemon.publish, "")
    with vad.Sender(daemon.ingest) as sender:
        stream = sender.open("a", 16000)
        listener.read()
        stream.send(samples := talking(10))
    listener.until(ended="end_of_input")
    pieces = [message["pcm"] for message in listener.messages if "pcm" in message]
    assert max(map(len, pieces)) == 2 * LONGEST_PIECE
    assert np.array_equal(np.frombuffer(b"".join(pieces), np.int16), samples)
