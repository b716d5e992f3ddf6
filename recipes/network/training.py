"""The training loop. Everything stays on the device, and on a GPU each step is one recorded graph."""

from collections.abc import Callable

import numpy as np
import torch
from rich.progress import track
from torch import Tensor
from torch.nn import functional

from recipes.network.augmentation import random_view
from recipes.network.examples import Examples
from recipes.network.layers import ExpressionNetwork

_ON_GPU = torch.cuda.is_available()
_DEVICE = "cuda" if _ON_GPU else "cpu"
_BATCH = 256
_PEAK_RATE, _WARM_UP, _WEIGHT_DECAY = 4e-3, 0.05, 0.05
_AGREEMENT = 0.5


def train(examples: Examples, steps: int, seed: int) -> ExpressionNetwork:
    torch.manual_seed(seed)
    torch.backends.cudnn.benchmark = True
    network = ExpressionNetwork().to(_DEVICE, memory_format=torch.channels_last)
    canvases, labels, chances = (torch.as_tensor(part, device=_DEVICE) for part in examples)
    draws = torch.multinomial(chances, steps * _BATCH, replacement=True).view(steps, _BATCH)
    batch, rate = draws[0].clone(), torch.zeros((), device=_DEVICE)
    optimiser = torch.optim.AdamW(
        network.parameters(), rate, weight_decay=_WEIGHT_DECAY, fused=True, capturable=_ON_GPU
    )

    def step() -> None:
        views, targets = _two_mixed_views(canvases[batch], labels[batch])
        with torch.autocast(_DEVICE, torch.bfloat16, enabled=_ON_GPU, cache_enabled=False):
            logits = network(views)[1].float()
        optimiser.zero_grad()
        (functional.cross_entropy(logits, targets) + _AGREEMENT * _disagreement(logits)).backward()
        optimiser.step()

    run_step = _recorded(step) if _ON_GPU else step
    for index in track(range(steps), "Training"):
        batch.copy_(draws[index])
        rate.fill_(_PEAK_RATE * np.interp(index / steps, [0, _WARM_UP, 1], [0, 1, 0]))
        run_step()
    return network.eval()


def _two_mixed_views(canvases: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Each face twice, blended with a little of its neighbour (mixup), so that real and drawn faces meet."""
    share = torch.rand(len(labels), 1, device=labels.device) ** 2 / 2
    views = random_view(canvases.repeat(2, 1, 1))
    mixed = views.lerp(views.roll(1, 0), share.repeat(2, 1)[..., None, None])
    return mixed, labels.lerp(labels.roll(1, 0), share).repeat(2, 1)


def _disagreement(logits: Tensor) -> Tensor:
    """The symmetric divergence between two views of each face; keeping it low stops labels flickering."""
    first, second = logits.log_softmax(1).chunk(2)
    return ((first.exp() - second.exp()) * (first - second)).sum(1).mean() / 2


def _recorded(step: Callable[[], None]) -> Callable[[], None]:
    """A network this small spends its time launching kernels, unless they are replayed as a graph."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay
