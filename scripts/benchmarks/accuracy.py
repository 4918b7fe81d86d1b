"""Accuracy and speed of our two features and of the peers, in one run."""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

import vad
from scripts.benchmarks import labelled, peers
from scripts.benchmarks.peers import Ours, Peer
from scripts.benchmarks.report import best_times, print_table
from scripts.training.corpus import load_corpus
from scripts.training.validation import Labelled, sentences_in_noise
from vad.core.detector import replay
from vad.core.events import segments_of
from vad.core.timing import BLOCK_SAMPLES, BLOCK_SECONDS, SAMPLE_RATE
from vad.offline.scoring import auc, block_error, block_truth

CLEAR_GAP = 0.3  # seconds of silence that make a boundary count for delays
TIMED_SECONDS = 600

Scored = list[tuple[np.ndarray, list[vad.Segment]]]  # probabilities and truth of each recording


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--labels", default="build/labels", type=Path, help="Cache of the teacher's labels.")
@click.option("--weights", help="Score these weights instead of the bundled ones.")
@click.option("--peers/--no-peers", "with_peers", default=True)
def main(data: Path, labels: Path, weights: str | None, with_peers: bool) -> None:
    """Score on DATA/eval/{clips,meetings,noise} and on the held-out part of DATA/train."""
    corpus = load_corpus(data / "train", labels, held_out=True)
    sets = {
        name: labelled.recordings(data / "eval" / name) for name in ("clips", "meetings", "noise")
    }
    sets |= {"in noise": sentences_in_noise(corpus), "words": labelled.short_words(corpus)}
    detectors: list[Peer] = [
        Ours("`speech`", weights=weights),
        Ours("`speech`, not adapting", weights=weights, adapt=False),
        Ours("`energy`", feature="energy"),
        *(peers.others() if with_peers else []),
    ]
    scored = {
        detector.name: {
            name: [(detector.probabilities(samples), speech) for samples, speech in recordings]
            for name, recordings in sets.items()
        }
        for detector in detectors
    }
    print_table(
        ["Detector", "Clips", "Meetings", "Sentences in noise", "Noise called speech", "Onset"],
        ([name, *_block_cells(results)] for name, results in scored.items()),
    )
    words = f"Short words found (of {len(sets['words'])})"
    print_table(
        ["Detector", "Start delay", "End delay", "False segments an hour", words],
        ([name, *_event_cells(results)] for name, results in scored.items()),
    )
    if with_peers:
        _print_speeds([detectors[0], *detectors[2:]], sets["clips"] + sets["meetings"])


def _block_cells(results: dict[str, Scored]) -> Iterator[str]:
    for name in ("clips", "meetings", "in noise"):
        found = np.concatenate([each for each, _ in results[name]])
        truth = np.concatenate([block_truth(speech, len(each)) for each, speech in results[name]])
        yield f"{auc(found, truth):.3f} / {block_error(found, truth):.1%}"
    yield f"{np.mean(np.concatenate([each for each, _ in results['noise']]) >= 0.5):.1%}"
    onsets = []
    for found, speech in results["clips"]:
        block_ends = (np.flatnonzero(found >= 0.5) + 1) * BLOCK_SECONDS
        onsets += [_wait(block_ends, start) for start in _clear_starts(speech)]
    yield f"{np.median(onsets) * 1000:.0f} ms"


def _event_cells(results: dict[str, Scored]) -> Iterator[str]:
    starts, ends = [], []
    for found, speech in results["clips"]:
        began, ended = (
            np.array([e.decided for e in _events(found) if isinstance(e, kind)])
            for kind in (vad.Speech, vad.Silence)
        )
        # A boundary that the detector talked through, or missed whole, has no event to wait for.
        next_starts = [*(segment.start for segment in speech[1:]), len(found) * BLOCK_SECONDS]
        for segment, next_start in zip(speech, next_starts, strict=True):
            if segment.start in _clear_starts(speech):
                starts += [
                    time - segment.start for time in began if segment.start <= time < segment.end
                ][:1]
            if next_start - segment.end >= CLEAR_GAP:
                ends += [time - segment.end for time in ended if segment.end <= time < next_start][
                    :1
                ]
    for delays in (starts, ends):
        yield (
            "{:.0f} / {:.0f} ms".format(*np.percentile(delays, [50, 95]) * 1000) if delays else "-"
        )

    hours = sum(len(found) for found, _ in results["noise"]) * BLOCK_SECONDS / 3600
    yield f"{sum(len(_events(found)) // 2 for found, _ in results['noise']) / hours:.0f}"
    hits = [
        any(s.start < word.end and word.start < s.end for s in segments_of(_events(found)))
        for found, (word,) in results["words"]
    ]
    yield f"{np.mean(hits):.0%}"


def _events(probabilities: np.ndarray) -> list[vad.Event]:
    """Every detector gets our segmenter at its defaults, so that only the models differ."""
    return replay(probabilities, probabilities, vad.Config())


def _clear_starts(speech: list[vad.Segment]) -> list[float]:
    ends = [0, *(segment.end for segment in speech)]
    return [s.start for s, end in zip(speech, ends, strict=False) if s.start - end >= CLEAR_GAP]


def _wait(times: np.ndarray, since: float) -> float:
    return times[times > since].min(initial=np.inf) - since


def _print_speeds(detectors: list[Peer], recordings: list[Labelled]) -> None:
    samples = np.resize(
        np.concatenate([each for each, _ in recordings]), TIMED_SECONDS * SAMPLE_RATE
    )
    ways = ("whole", "live")
    times = best_times({(d.name, way): getattr(d, way)(samples) for d in detectors for way in ways})
    microseconds = 1e6 * BLOCK_SAMPLES / len(samples)

    def cells(name: str) -> Iterator[str]:
        for way in ways:
            yield f"{times[name, way] * microseconds:.3g} µs"
            yield from (f"{times[name, way] / times[d.name, way]:.2f}" for d in detectors[:2])

    ratios = [f"÷ {detector.name}" for detector in detectors[:2]]
    print_table(
        ["Detector", "Whole array", *ratios, "A frame a call", *ratios],
        ([detector.name, *cells(detector.name)] for detector in detectors),
    )


if __name__ == "__main__":
    main()
