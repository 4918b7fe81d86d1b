"""The training loop. A run that is stopped goes on from its checkpoint to the same result."""

import time
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from scripts.training.corpus import Corpus
from scripts.training.features import views
from scripts.training.mixing import Pool, Tracks
from scripts.training.network import Network
from vad.core.errors import VadError
from vad.core.speech import shape

LEARNING_RATE = 4e-3
WARM_UP_STEPS = 20
COOLING = 0.7  # the last share of the run, over which the rate falls to zero
PIECE = 128  # blocks that one update looks back over
USES_OF_A_TRACK = 12
POOL_BATCHES = 16
# Tight labels give sharp edges; whole turns rank a pause between words above true silence.
LABEL_SHARES = (0.45, 0.35, 0.2)  # tight, teacher, turns
# Pauses are a small share of talk, so without more weight the network would talk through them.
PAUSE_WEIGHT = 2.5
PAUSE_BLOCKS = 24
CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Plan:
    steps: int
    batch: int
    seed: int


class Trainer:
    def __init__(self, plan: Plan, checkpoint: Path) -> None:
        self._plan, self._checkpoint = plan, checkpoint
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        torch.manual_seed(plan.seed)
        self.network = Network().to(self._device)
        matrices = [p for p in self.network.parameters() if p.ndim == 2 and len(p) > 1]
        others = [p for p in self.network.parameters() if p.ndim < 2 or len(p) == 1]
        self._optimisers = [
            torch.optim.Muon(matrices, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.98)),
        ]
        self._new_tracks = max(1, plan.batch // USES_OF_A_TRACK)
        self._pool = Pool(self._new_tracks * USES_OF_A_TRACK * POOL_BATCHES, self._device)
        self._memory = torch.zeros(1, plan.batch, shape.MEMORY, device=self._device)
        self._loss = torch.tensor(0.5, device=self._device)
        self._step = 0

    def train(self, corpus: Corpus, workers: int) -> None:
        saved = self._resume()
        first = self._step * self._new_tracks
        indices = range(first, self._pool.size + self._plan.steps * self._new_tracks)
        loader = DataLoader(
            Tracks(corpus, self._plan.seed),
            self._new_tracks,
            sampler=indices,
            num_workers=workers,
            pin_memory=self._device.type == "cuda",
        )
        saved_at = time.monotonic()
        for index, tracks in zip(indices[:: self._new_tracks], loader, strict=True):
            self._pool.add(index, *tracks)
            if index + self._new_tracks == first + self._pool.size and saved:
                self._pool.hardness.copy_(saved["hardness"])
            if index < first + self._pool.size:
                continue
            self._take_step()
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS or self._step == self._plan.steps:
                self._save()
                saved_at = time.monotonic()

    def _take_step(self) -> None:
        plan = self._plan
        torch.manual_seed(hash((plan.seed, self._step)))
        power, labels, noises = self._pool.draw(plan.batch)
        targets = sum(share * labels[:, row] for row, share in enumerate(LABEL_SHARES))
        # A third of the scenes go on from the last one's memory, as a long stream does.
        self._memory[:, plan.batch // 3 :] = 0
        left = 1 - self._step / plan.steps
        self._step += 1
        rate = LEARNING_RATE * min(1, self._step / WARM_UP_STEPS, left / COOLING)
        pieces = (whole.split(PIECE, 1) for whole in (views(power), targets, _weights(labels)))
        levels = [self._learn(*piece, rate=rate) for piece in zip(*pieces, strict=True)]
        self._pool.grade(noises, torch.cat(levels, 1).sigmoid(), labels)

    def _learn(self, inputs: Tensor, target: Tensor, weight: Tensor, *, rate: float) -> Tensor:
        levels, memory = self.network(inputs, self._memory)
        loss = functional.binary_cross_entropy_with_logits(levels, target, weight)
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        self._memory = memory.detach()
        self._loss.lerp_(loss.detach(), 0.002)
        return levels.detach()

    def _save(self) -> None:
        partial = self._checkpoint.with_suffix(".partial")
        state = {
            "plan": asdict(self._plan),
            "step": self._step,
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
            "memory": self._memory,
            "hardness": self._pool.hardness,
            "loss": self._loss,
        }
        torch.save(state, partial)
        partial.replace(self._checkpoint)
        print(f"step {self._step} of {self._plan.steps}: loss {self._loss:.4f}", flush=True)

    def _resume(self) -> dict[str, Tensor] | None:
        if not self._checkpoint.exists():
            return None
        saved = torch.load(self._checkpoint, self._device)
        if saved["plan"] != asdict(self._plan):
            raise VadError(f"{self._checkpoint}: is from a run with {saved['plan']}")
        self.network.load_state_dict(saved["network"])
        for optimiser, state in zip(self._optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        self._step, self._memory, self._loss = saved["step"], saved["memory"], saved["loss"]
        return saved


def _weights(labels: Tensor) -> Tensor:
    tight = labels[:, 0]
    just_spoken = functional.max_pool1d(
        functional.pad(tight, (PAUSE_BLOCKS - 1, 0)), PAUSE_BLOCKS, 1
    )
    return 1 + (PAUSE_WEIGHT - 1) * (just_spoken - tight)
