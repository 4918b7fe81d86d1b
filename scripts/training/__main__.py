"""The training command."""

import sys
from pathlib import Path

import click
import numpy as np
from scipy.special import expit

from scripts.training.corpus import Corpus, load_corpus
from scripts.training.network import Network
from scripts.training.trainer import Plan, Trainer
from scripts.training.validation import sentences_in_noise
from vad.core.errors import VadError
from vad.offline.scoring import auc, block_error, block_truth

POSITIVE = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("weights", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--steps", default=3200, type=POSITIVE)
@click.option("--batch", default=48, type=POSITIVE, help="Ten-second scenes in a step.")
@click.option("--seed", default=0, type=click.IntRange(min=0))
@click.option(
    "--workers", default=0, type=click.IntRange(min=0), help="Processes that make tracks."
)
@click.option("--labels", default="build/labels", type=Path, help="Cache of the teacher's labels.")
def main(
    data: Path, weights: Path, steps: int, batch: int, seed: int, workers: int, labels: Path
) -> None:
    """Train on the folders speech, noise, music and rooms in DATA, and write WEIGHTS (.npz).

    A checkpoint is kept beside WEIGHTS: run the same command again to go on from it.
    """
    try:
        weights.parent.mkdir(parents=True, exist_ok=True)
        trainer = Trainer(Plan(steps, batch, seed), weights.with_suffix(".checkpoint"))
        trainer.train(load_corpus(data, labels, held_out=False), workers)
        network = trainer.network.cpu()
        network.save(weights)
        _validate(network, load_corpus(data, labels, held_out=True))
    except (VadError, OSError) as error:
        sys.exit(f"training: {error}")


def _validate(network: Network, corpus: Corpus) -> None:
    found, truth = [], []
    for samples, speech in sentences_in_noise(corpus):
        found.append(expit(network.levels(samples)))
        truth.append(block_truth(speech, len(found[-1])))
    pooled = np.concatenate(found), np.concatenate(truth)
    print(f"held-out sentences in noise: AUC {auc(*pooled):.4f}, error {block_error(*pooled):.2%}")


if __name__ == "__main__":
    main()
