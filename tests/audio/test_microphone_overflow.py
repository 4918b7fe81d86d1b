"""Overflow cannot be provoked on a sound server, so a stand-in for the capture program has one."""

import itertools
import sys

from vad.audio import microphone
from vad.audio.source import Gap

CAPTURE = """
import sys, msgspec
from vad.audio.capture import RECORD_HEADER, Opened
output = sys.stdout.buffer
output.write(msgspec.json.encode(Opened("fake", 8000, 1, 128)) + b"\\n")
for wall, overflowed in [(1, False), (1.1, True), (1.2, False), (60, False)]:
    output.write(RECORD_HEADER.pack(wall, overflowed) + bytes(512))
output.flush()
sys.stdin.read()
"""


def test_an_overflow_or_a_jump_in_time_is_a_logged_gap(monkeypatch, caplog):
    monkeypatch.setattr(microphone, "CAPTURE_COMMAND", [sys.executable, "-c", CAPTURE])
    with microphone.Microphone() as source:
        items = list(itertools.islice(source.chunks(), 6))
    assert [isinstance(item, Gap) for item in items] == [False, True, False, False, True, False]
    assert "overflowed" in caplog.text
    assert "skipped 58.8 s" in caplog.text
