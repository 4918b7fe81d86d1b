"""Passing a local input on to a daemon."""

from vad.audio.source import Gap
from vad.service.inputs import Input
from vad.service.sender import Sender


def relay(source: Input, sender: Sender, name: str) -> None:
    """Send an input until it ends or is interrupted. Each gap in it begins a new run."""
    stream = None
    try:
        for item in source.chunks:
            if not isinstance(item, Gap):
                stream = stream or sender.open(name, item.rate)
                stream.send(item.samples)
            elif stream:
                stream.end("input_lost")
                stream = None
    except KeyboardInterrupt:
        sender.abandon()
