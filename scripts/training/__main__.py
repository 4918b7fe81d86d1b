"""The training command."""

import math
import sys
import time
from pathlib import Path

import click
import torch

import vad
from scripts.training.corpus import load_corpus
from scripts.training.scorecard import our_detector
from scripts.training.trainer import Plan, Trainer
from scripts.training.validation import Validation

POSITIVE = click.IntRange(min=1)
SAVE_SECONDS = 60
SCORED_AT = (0.25, 0.5, 1)  # shares of the run


@click.command(context_settings={"show_default": True})
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("weights", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--steps", default=24_000, type=POSITIVE)
@click.option("--batch", default=64, type=POSITIVE, help="Ten-second scenes in a step.")
@click.option("--seed", default=0, type=click.IntRange(min=0))
@click.option(
    "--workers", default=0, type=click.IntRange(min=0), help="Processes that make tracks."
)
@click.option("--labels", default="build/labels", type=Path, help="Cache of the teachers' labels.")
def main(
    data: Path, weights: Path, steps: int, batch: int, seed: int, workers: int, labels: Path
) -> None:
    """Train on the folders speech, noise, music, rooms and conversation in DATA.

    The last may be missing. WEIGHTS (.npz) holds the best weights so far, and a checkpoint is kept
    beside it: run the same command again to go on from there.
    """
    if weights.suffix != ".npz":
        sys.exit(f"training: {weights}: the name of a weights file must end in .npz")
    torch.set_num_threads(1)  # the layers are too small to share, and sums keep their order
    torch.set_flush_denormal(True)
    try:
        trainer = Trainer(Plan(steps, batch, seed), weights.with_suffix(".checkpoint"))
        if trainer.step == steps:
            return _save(trainer, weights, steps)
        validation = Validation(load_corpus(data, labels, held_out=True))
        scored_steps = {math.ceil(share * steps) for share in SCORED_AT}
        saved_at = time.monotonic()
        for step in trainer.train(load_corpus(data, labels, held_out=False), workers):
            if step in scored_steps or time.monotonic() - saved_at > SAVE_SECONDS:
                _save(trainer, weights, steps)
                saved_at = time.monotonic()
            if step in scored_steps:
                _print_scores(validation, weights)
    except (vad.VadError, OSError) as error:
        sys.exit(f"training: {error}")


def _save(trainer: Trainer, weights: Path, steps: int) -> None:
    trainer.best_network().save(weights)
    trainer.save()
    progress = f"step {trainer.step} of {steps}, after {trainer.seconds / 60:.0f} min"
    print(f"{progress}: loss {trainer.loss:.4f}", flush=True)


def _print_scores(validation: Validation, weights: Path) -> None:
    for row, value in validation.score(our_detector(vad.Config(weights=weights))).items():
        print(f"  held-out {row}: {value:.1f}", flush=True)


if __name__ == "__main__":
    main()
