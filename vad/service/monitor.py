"""A live table of what each stream's detector hears."""

import time
from collections.abc import Iterable

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from vad.service import wire
from vad.service.sockets import KeyFolder
from vad.service.subscriber import DEAD_SECONDS, receive, subscribed_socket

REFRESH_SECONDS = 0.2
FRAME_LINES = 5  # the header, the caption and the cursor's line
STATE_STYLES = {"speech": "bold green", "silence": "dim", "paused": "yellow"}


def monitor(endpoint: str, names: list[str], keys: KeyFolder) -> None:
    """Show the table until interrupted."""
    console = Console()
    latest: dict[str, tuple[float, wire.LevelMessage]] = {}
    with (
        subscribed_socket(endpoint, ["level"], names, keys) as socket,
        Live(console=console, auto_refresh=False) as live,
    ):
        while True:
            now = time.monotonic()
            while received := receive(socket):
                if isinstance(message := received[0], wire.LevelMessage):
                    latest[message.stream] = now, message
            latest = {
                name: entry for name, entry in latest.items() if now - entry[0] < DEAD_SECONDS
            }
            levels = [message for _, message in latest.values()]
            rows = max(1, console.height - FRAME_LINES)
            view = table(levels, rows) if levels else Text(f"Waiting for streams at {endpoint}")
            live.update(view, refresh=True)
            time.sleep(REFRESH_SECONDS)


def table(levels: Iterable[wire.LevelMessage], rows: int) -> Table:
    ordered = sorted(levels, key=lambda message: message.stream)
    view = Table(box=None, pad_edge=False)
    view.add_column("stream", overflow="ellipsis", max_width=24)
    view.add_column("state", min_width=7)
    view.add_column("level", justify="right", min_width=6)
    view.add_column("probability", justify="right", min_width=11)
    view.add_column("", width=10)
    view.add_column("background", justify="right", no_wrap=True)
    view.add_column("speech", justify="right", no_wrap=True)
    for message in ordered[:rows]:
        state = state_of(message)
        view.add_row(
            Text(message.stream, no_wrap=True),  # a plain string would be read as markup
            Text(state, STATE_STYLES.get(state, "red")),
            f"{message.level:.1f}",
            f"{message.probability:.2f}",
            ProgressBar(1, message.probability, width=10, finished_style="bar.complete"),
            _component(message.background),
            _component(message.speech),
        )
    if len(ordered) > rows:
        view.caption = f"and {len(ordered) - rows} more; choose streams with --stream"
    return view


def state_of(message: wire.LevelMessage) -> str:
    if message.speaking:
        return "speech"
    return "silence" if message.input == "ok" else message.input


def _component(component: wire.Component) -> str:
    return f"{component.mean:.1f}±{component.deviation:.1f} {component.weight:4.0%}"
