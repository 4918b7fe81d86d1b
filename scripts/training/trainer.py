"""The training loop. A run that is stopped goes on from its checkpoint."""

import copy
import pickle
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from scripts.training.corpus import Corpus
from scripts.training.features import views
from scripts.training.loss import NEVER, Lesson, false_starts, lesson, loss
from scripts.training.mixing import Pool, Tracks
from scripts.training.network import Network
from scripts.training.replay import Replay
from vad.common.files import replacing
from vad.core.errors import VadError
from vad.core.speech import shape
from vad.core.timing import MOST_OUTPUTS

LEARNING_RATE = 2.5e-3
WEIGHT_DECAY = 0.02
WARM_UP_STEPS = 20
COOLING = 0.8  # the last share of the run, over which the rate falls to zero
AVERAGED = 0.04  # the weights that are kept are a running mean over this share of the steps so far
PIECE = 128  # blocks that one update looks back over
USES_OF_A_TRACK = 12
POOL_BATCHES = 12


@dataclass(frozen=True)
class Plan:
    steps: int
    batch: int
    seed: int


class Trainer:
    def __init__(self, plan: Plan, checkpoint: Path) -> None:
        self._plan, self._checkpoint = plan, checkpoint
        on_gpu = torch.cuda.is_available()
        self._device = torch.device("cuda" if on_gpu else "cpu")
        torch.manual_seed(plan.seed)
        self._network = Network().to(self._device)
        self._average = copy.deepcopy(self._network)
        named = dict(self._network.named_parameters())
        matrices = {name for name, p in named.items() if p.ndim == 2 and "level" not in name}
        self._optimisers = [
            torch.optim.Muon(
                [p for name, p in named.items() if name in matrices],
                LEARNING_RATE,
                weight_decay=WEIGHT_DECAY,
                adjust_lr_fn="match_rms_adamw",
            ),
            torch.optim.AdamW(
                [p for name, p in named.items() if name not in matrices],
                LEARNING_RATE,
                betas=(0.9, 0.98),
                capturable=on_gpu,
            ),
        ]
        self._new_tracks = max(1, plan.batch // USES_OF_A_TRACK)
        self._pool = Pool(self._new_tracks * USES_OF_A_TRACK * POOL_BATCHES, self._device)
        self._memory = torch.zeros(1, plan.batch, shape.MEMORY, device=self._device)
        self.loss = torch.tensor(0.5, device=self._device)
        self._share_of_rate, self._share_of_average = torch.ones(2, device=self._device)
        self._run_batch = Replay(self._learn_batch) if on_gpu else self._learn_batch
        self.step = 0
        self.seconds = 0.0  # over all of the run's sittings
        self._saved = self._resume()

    def train(self, corpus: Corpus, workers: int) -> Iterator[int]:
        """Take the steps that are left, and yield the number of each."""
        first = self.step * self._new_tracks
        indices = range(first, self._pool.size + self._plan.steps * self._new_tracks)
        loader = DataLoader(
            Tracks(corpus, self._plan.seed),
            self._new_tracks,
            sampler=indices,
            num_workers=workers,
            # Forked workers share the corpus, where others would each be sent a copy.
            multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
            pin_memory=self._device.type == "cuda",
        )
        started = time.monotonic()
        for index, tracks in zip(indices[:: self._new_tracks], loader, strict=True):
            self._pool.add(index, *tracks)
            if index + self._new_tracks == first + self._pool.size and self._saved:
                self._pool.hardness.copy_(self._saved["hardness"])
            if index >= first + self._pool.size:
                self._take_step()
                self.seconds += time.monotonic() - started
                yield self.step
            started = time.monotonic()

    def best_network(self) -> Network:
        """Return a copy of the averaged network, which is better than that of any one step."""
        return copy.deepcopy(self._average).cpu()

    def save(self) -> None:
        state = {
            "plan": asdict(self._plan),
            "step": self.step,
            "seconds": self.seconds,
            "network": self._network.state_dict(),
            "average": self._average.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
            "memory": self._memory,
            "hardness": self._pool.hardness,
            "loss": self.loss,
        }
        with replacing(self._checkpoint) as partial, partial.open("wb") as file:
            torch.save(state, file)

    def _take_step(self) -> None:
        torch.manual_seed(hash((self._plan.seed, self.step)))
        left = 1 - self.step / self._plan.steps
        self.step += 1
        self._share_of_rate.fill_(min(1, self.step / WARM_UP_STEPS, left / COOLING))
        self._share_of_average.fill_(1 / (1 + AVERAGED * self.step))
        self._run_batch()

    def _learn_batch(self) -> None:
        batch = self._plan.batch
        power, labels, noises = self._pool.draw(batch)
        whole = lesson(labels)
        # A quarter of the scenes go on from the last one's memory, as a long stream does.
        self._memory[:, : batch - batch // 4].zero_()
        levels = [torch.full((batch, PIECE, MOST_OUTPUTS), NEVER, device=self._device)]
        pieces = (each.split(PIECE, 1) for each in (views(power), *whole))
        for inputs, *part in zip(*pieces, strict=True):
            levels.append(self._learn_piece(inputs, Lesson(*part), levels[-1]))
        mistakes = false_starts(torch.cat(levels[1:], 1), whole.is_clear)
        self._pool.grade(noises, mistakes.amax(1).sigmoid())
        _move(self._average.parameters(), self._network.parameters(), self._share_of_average)

    def _learn_piece(self, inputs: Tensor, part: Lesson, earlier_levels: Tensor) -> Tensor:
        levels, memory = self._network(inputs, self._memory)
        cost = loss(levels, part, earlier_levels)
        self._network.zero_grad()
        cost.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1)
        # A replay cannot change an optimiser's rate, so part of a full step is taken back.
        before = [parameter.detach().clone() for parameter in self._network.parameters()]
        for optimiser in self._optimisers:
            optimiser.step()
        _move(self._network.parameters(), before, 1 - self._share_of_rate)
        self._memory.copy_(memory.detach())
        self.loss.lerp_(cost.detach(), 0.002)
        return levels.detach()

    def _resume(self) -> dict[str, Any] | None:
        if not self._checkpoint.exists():
            return None
        try:
            saved = torch.load(self._checkpoint, self._device)
        except RuntimeError, EOFError, pickle.UnpicklingError:
            raise VadError(f"{self._checkpoint}: is damaged; delete it to start again") from None
        if saved["plan"] != asdict(self._plan):
            raise VadError(f"{self._checkpoint}: is from a run with {saved['plan']}")
        self._network.load_state_dict(saved["network"])
        self._average.load_state_dict(saved["average"])
        for optimiser, state in zip(self._optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        self.step, self.seconds = saved["step"], saved["seconds"]
        self._memory, self.loss = saved["memory"], saved["loss"]
        return saved


def _move(parameters: Iterable[Tensor], targets: Iterable[Tensor], share: Tensor) -> None:
    for parameter, target in zip(parameters, targets, strict=True):
        parameter.data.lerp_(target.data, share)
