"""python -m benchmarks.papers CK+_FOLDER [--fer FER2013_FOLDER] [--only shan|cheon|shipped]"""

from pathlib import Path
from typing import Literal

import typer
from threadpoolctl import threadpool_limits

from benchmarks.papers import cheon, shan, shipped
from mien.commands.train.datasets.ckplus import read_ckplus
from mien.commands.train.datasets.fer import read_fer


def main(
    ckplus: Path, fer: Path | None = None, only: Literal["shan", "cheon", "shipped"] | None = None
) -> None:
    """Print the figures of docs/papers.md that compare with the papers, each with its 95% interval."""
    data = read_ckplus(ckplus)
    with threadpool_limits(1):
        for name, experiments in {"shan": shan, "cheon": cheon, "shipped": shipped}.items():
            if only in (None, name):
                experiments.run(data)
        if fer and only in (None, "shipped"):
            shipped.run_on_fer(read_fer(fer))


if __name__ == "__main__":
    typer.run(main)
