"""The training loop, on a GPU if there is one. A run that is stopped goes on from its checkpoint."""

from pathlib import Path

import numpy as np
import torch
from rich.progress import track

from recipes.network.batches import Batches
from recipes.network.cache import save
from recipes.network.layers import ExpressionNetwork
from recipes.network.losses import total_loss
from recipes.network.warm_start import start_from

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_PEAK_RATE, _WARM_UP, _WEIGHT_DECAY = 1.2e-3, 0.03, 0.05
_CHECKPOINT_STEPS = 500


def train(batches: Batches, steps: int, seed: int, checkpoint: Path, start: Path | None) -> ExpressionNetwork:
    torch.manual_seed(seed)
    # Weights that decay towards zero would slow a CPU many times over.
    torch.set_flush_denormal(True)
    network = ExpressionNetwork().to(DEVICE, memory_format=torch.channels_last)
    if start:
        start_from(network, start, batches.sample(np.random.default_rng(seed)))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    done = 0
    if checkpoint.exists():
        done, weights, moments = torch.load(checkpoint, DEVICE)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)

    for step in track(range(done, steps), "Training", refresh_per_second=0.5):
        # Each step has its own seed, so that a resumed run is the same run.
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(rng.integers(2**62))
        batch = batches.draw(rng)
        with torch.autocast(DEVICE, torch.bfloat16):
            answers = network(batch.canvas)
        optimiser.param_groups[0]["lr"] = (
            _PEAK_RATE * np.interp(step / steps, [0, _WARM_UP, 1], [0, 1, 0]).item()
        )
        optimiser.zero_grad()
        total_loss(answers, batch).backward()
        optimiser.step()
        if (step + 1) % _CHECKPOINT_STEPS == 0:
            save(checkpoint, (step + 1, network.state_dict(), optimiser.state_dict()), torch.save)
    return network.eval()
