"""The tracker's network, its training, and its export."""

import copy
import io

import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.core.face.geometry import KEY_POINTS, REGION_MARGIN
from mien.core.face.tracker import SIDE
from recipes.tracker.scenes import Batch, Scenes

WIDTHS = (16, 32, 64, 96)
STEPS = 24_000
SCENES_PER_STEP = 512
STEPS_PER_DRAW = 16
"""Scenes for several steps are made at once, because a GPU idles between small operations."""
STEADINESS = 0.5
"""Weight on agreement between two views of a scene, which is what keeps a still face from jittering."""
POINT_SCALE, USUAL_LOG_ERROR = 0.2, -4.0
"""They bring an untrained network's outputs near to the truth."""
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

    def describe(self, pixels: Tensor) -> Tensor:
        # The large epsilon keeps a blank frame's noise from being stretched into features.
        standard = functional.layer_norm(pixels, (SIDE, SIDE), eps=4.0)
        with torch.autocast("cuda", torch.bfloat16, enabled=pixels.is_cuda):
            features = self.body(standard)
        return self.hidden(features.float())

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Points in a view that spans -1 to 1, the log-odds of a face, and the log of the likely error."""
        hidden = self.describe(pixels)
        trust = self.trust(hidden)
        points = POINT_SCALE * self.points(hidden).view(-1, len(KEY_POINTS), 3)
        return points, trust[:, 0], trust[:, 1] + USUAL_LOG_ERROR


class Served(nn.Module):
    """The student as the tracker calls it: bytes in; out, one row of the points in patch pixels, the
    log-odds and the log of the error. Each further operation would cost as much as a convolution."""

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.student, points, trust = student, student.points, student.trust
        scale, centre = POINT_SCALE * SIDE / 2, torch.tensor([1.0, 1.0, 0.0]) * (SIDE - 1) / 2
        self.weight = torch.cat([scale * points.weight, trust.weight]).detach()
        offsets = torch.cat([centre.repeat(len(KEY_POINTS)), torch.tensor([0, USUAL_LOG_ERROR])])
        self.bias = torch.cat([scale * points.bias, trust.bias]).detach() + offsets

    def forward(self, image: Tensor) -> Tensor:
        return functional.linear(self.student.describe(image.float()), self.weight, self.bias)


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
    served = Served(copy.deepcopy(student).to("cpu", memory_format=torch.contiguous_format)).eval()
    blank, onnx = torch.zeros(1, 1, SIDE, SIDE, dtype=torch.uint8), io.BytesIO()
    torch.onnx.export(
        served, (blank,), onnx, input_names=["image"], output_names=["fit"], opset_version=17, dynamo=False
    )
    return onnx.getvalue()
