"""The network in PyTorch, and its weights in the layout that `vad.core.speech` reads."""

from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import torch
from torch import Tensor, nn
from torch.nn import functional

from scripts.training.features import views_of_samples
from vad.common.files import replacing
from vad.core.speech import shape
from vad.core.timing import MOST_OUTPUTS

DEMO = Path(__file__).parent.parent / "demo.flac"


class Convolution(nn.Module):
    def __init__(self, layer: shape.Convolution) -> None:
        super().__init__()
        self.layer = layer
        depth = layer.blocks * layer.width * layer.inputs
        self.weights = nn.Parameter(torch.randn(layer.outputs, depth) * (2 / depth) ** 0.5)
        # A bias for each position tells the layer where in the spectrum it is.
        self.bias = nn.Parameter(torch.zeros(layer.sums))

    def forward(self, inputs: Tensor) -> Tensor:
        """Take and return (scenes, blocks, positions, channels). Blocks may be added at the end."""
        layer = self.layer
        kernel = self.weights.view(layer.outputs, layer.blocks, layer.width, layer.inputs)
        sums = functional.conv2d(
            inputs.permute(0, 3, 1, 2),
            kernel.permute(0, 3, 1, 2),
            stride=(1, shape.STRIDE),
            padding=(layer.blocks - 1, layer.padding),
        )
        bias = self.bias.view(1, -1, layer.outputs).permute(2, 0, 1).to(sums.dtype)
        # Changing a permuted view in place would make the backward pass copy it several times.
        return sums.add_(bias).relu_().permute(0, 2, 3, 1)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(*map(Convolution, shape.CONVOLUTIONS))
        self.summary = nn.Linear(shape.FLAT, shape.SUMMARY)
        self.gru = nn.GRU(shape.SUMMARY, shape.MEMORY, batch_first=True)
        self.level = nn.Linear(shape.MEMORY, MOST_OUTPUTS)

    def forward(self, views: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the levels and the last memory.

        The levels are (scenes, blocks, outputs): the log-odds of speech in each block, and then
        in each of the blocks before it.
        """
        halved = self.training and (views.is_cuda or _processor_has_bfloat16())
        with torch.autocast(views.device.type, torch.bfloat16, enabled=halved):
            summaries = self.summary(self.convolutions(views).flatten(2)).relu()
        memories, memory = self.gru(summaries[:, : views.shape[1]].float(), memory)
        return self.level(memories), memory

    @torch.no_grad()
    def levels(self, samples: np.ndarray) -> np.ndarray:
        return self.eval()(views_of_samples(torch.from_numpy(samples)))[0][0].numpy()

    def save(self, path: Path) -> None:
        """Write a weights file. Its matrices are (inputs, outputs)."""
        gru = self.gru
        layers: dict[str, tuple[Any, Any]] = {
            **{f"convolution{n}": (c.weights, c.bias) for n, c in enumerate(self.convolutions, 1)},
            "summary": (self.summary.weight, self.summary.bias),
            "from_input": (gru.weight_ih_l0, gru.bias_ih_l0),
            "from_memory": (gru.weight_hh_l0, gru.bias_hh_l0),
            "level": (self.level.weight, self.level.bias),
        }
        # With these levels the kernels can be checked where there is no PyTorch.
        arrays: dict[str, Any] = {
            "demo_levels": self.levels(soundfile.read(DEMO, dtype="float32")[0])
        }
        arrays["lags"] = np.arange(MOST_OUTPUTS)
        for name, (weights, bias) in layers.items():
            arrays[f"{name}.weights"] = weights.detach().T.contiguous().numpy()
            arrays[f"{name}.bias"] = bias.detach().numpy()
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, version=shape.VERSION, **arrays)


def _processor_has_bfloat16() -> bool:
    """Without it, PyTorch emulates bfloat16 at a fifth of the speed of float32."""
    return any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
