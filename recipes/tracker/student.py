"""The tracker's network, its training, and its export."""

import copy
import io

import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.face.geometry import KEY_POINTS, REGION_MARGIN
from mien.face.tracker import SIDE
from recipes.tracker.scenes import Batch, Scenes

WIDTHS = (16, 32, 64, 96)
STEPS = 24_000
SCENES_PER_STEP = 512
STEPS_PER_DRAW = 16
"""Scenes for several steps are made at once, because a GPU idles between small operations."""
STEADINESS = 0.5
"""Weight on agreement between two views of a scene, which is what keeps a still face from jittering."""
ANCHOR_POINTS = 8
"""The first key points are the eyes and mouth, on which alignment rests."""


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Stage(nn.Module):
    """Halves the resolution, then refines."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.shrink, self.refine = _convolution(inputs, outputs, stride=2), _convolution(outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        features = self.shrink(features).relu()
        return (features + self.refine(features)).relu()


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        stem, fine, coarse, last = WIDTHS
        self.body = nn.Sequential(
            *(_convolution(1, stem, 5, 2), nn.ReLU()),
            *(Stage(stem, fine), Stage(fine, coarse)),
            *(_convolution(coarse, last, stride=2), nn.ReLU()),
        )
        self.hidden = nn.Sequential(nn.Flatten(), nn.Linear(last * (SIDE // 16) ** 2, 160), nn.ReLU())
        self.points, self.trust = nn.Linear(160, 3 * len(KEY_POINTS)), nn.Linear(160, 2)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Points in a view that spans -1 to 1, the log-odds of a face, and the log of the likely error."""
        # The large epsilon keeps a blank frame's noise from being stretched into features.
        standard = functional.layer_norm(pixels, (SIDE, SIDE), eps=4.0)
        with torch.autocast("cuda", torch.bfloat16, enabled=pixels.is_cuda):
            features = self.body(standard)
        hidden = self.hidden(features.float())
        trust = self.trust(hidden)
        return 0.2 * self.points(hidden).view(-1, len(KEY_POINTS), 3), trust[:, 0], trust[:, 1] - 4


class Served(nn.Module):
    """The student as `mien.face.tracker` calls it: bytes in, patch pixels out."""

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.student = student
        self.centre = torch.tensor([1.0, 1.0, 0.0]) * (SIDE - 1) / 2

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        points, presence, log_error = self.student(image.float())
        return points * (SIDE / 2) + self.centre, presence, log_error.exp()


def losses(student: Student, batch: Batch) -> Tensor:
    """Point error and disagreement between views, in face widths; then the losses of presence and error."""
    points, presence, log_error = (
        output.unflatten(0, (2, -1)) for output in student(batch.pixels.flatten(0, 1))
    )
    miss = (points - batch.points) @ batch.to_scene * REGION_MARGIN
    fittable, both = batch.fittable.float(), batch.fittable.all(0).float()
    error = miss.detach()[..., :ANCHOR_POINTS, :2].norm(dim=-1).mean(-1)
    judged = (batch.fittable | batch.hopeless).float()
    return torch.stack(
        [
            (_distance(miss) * fittable).mean() / fittable.mean(),
            (_distance(miss[0] - miss[1]) * both).mean() / both.mean(),
            functional.binary_cross_entropy_with_logits(presence, fittable, judged),
            functional.smooth_l1_loss(log_error, error.clamp(0.002, 0.15).log()),
        ]
    )


def _distance(miss: Tensor) -> Tensor:
    lengths = miss.norm(dim=-1)
    return 0.6 * lengths[..., :ANCHOR_POINTS].mean(-1) + 0.4 * lengths[..., ANCHOR_POINTS:].mean(-1)


def train(student: Student, scenes: Scenes) -> None:
    student.to(scenes.device, memory_format=torch.channels_last).train()
    optimiser = torch.optim.AdamW(student.parameters(), betas=(0.9, 0.99), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 4e-3, STEPS, pct_start=0.1, cycle_momentum=False
    )
    weights = torch.tensor([20, 20 * STEADINESS, 0.5, 0.2], device=scenes.device)
    batches: list[Batch] = []
    for step in range(1, STEPS + 1):
        if not batches:
            drawn = scenes.draw(STEPS_PER_DRAW * SCENES_PER_STEP)
            parts = zip(*(field.chunk(STEPS_PER_DRAW, dim=1) for field in drawn), strict=True)
            batches = [Batch(*part) for part in parts]
        terms = losses(student, batches.pop())
        optimiser.zero_grad()
        (terms @ weights).backward()
        nn.utils.clip_grad_norm_(student.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        if step % 1000 == 0:
            print(f"step {step}:", *(f"{term:.4f}" for term in terms.tolist()), flush=True)


def export(student: Student) -> bytes:
    served = Served(copy.deepcopy(student)).to("cpu", memory_format=torch.contiguous_format).eval()
    blank, onnx = torch.zeros(1, 1, SIDE, SIDE, dtype=torch.uint8), io.BytesIO()
    outputs = ["points", "presence", "error"]
    torch.onnx.export(
        served, (blank,), onnx, input_names=["image"], output_names=outputs, opset_version=17, dynamo=False
    )
    return onnx.getvalue()
