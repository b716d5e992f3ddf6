import argparse
import tempfile
from collections.abc import Iterable
from pathlib import Path

import mien
from benchmarks import accuracy
from benchmarks.accuracy.judges import Mien, Peer
from benchmarks.accuracy.measures import Measure, against_peers, of_mien_alone, of_sessions
from benchmarks.accuracy.sets import Sets, read_sets
from benchmarks.peers import CLASSIFIERS


def report(who: str, measures: Iterable[Measure]) -> None:
    for measure in measures:
        held_out = [
            outcome for item, outcome in zip(measure.items, measure.outcomes, strict=True) if item.held_out
        ]
        halves = measure.sum_up(measure.outcomes), measure.sum_up(held_out) if held_out else ""
        print(f"| {measure.name} | {who} | {' | '.join(halves)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=accuracy.__doc__)
    for name in ("ckplus", "fer", "london", "clips", "speech"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--tuning", action="store_true", help="score only the tuning halves, and no peers")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--cache", type=Path, default=Path(".cache/peers"), help="keeps the peers' answers")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sets = read_sets(
            arguments.ckplus,
            arguments.fer,
            arguments.london,
            arguments.clips,
            Path(scratch),
            arguments.speech,
        )
        if arguments.tuning:
            sets = Sets(*([item for item in items if not item.held_out] for items in vars(sets).values()))
        print("| Measure | | All | Held-out half |\n| --- | --- | --- | --- |")
        judge = Mien(mien.Analyzer(arguments.model))
        report(judge.name, against_peers(judge, sets))
        report(judge.name, of_mien_alone(judge, sets))
        report(judge.name, of_sessions(judge, sets, arguments.london.with_suffix(".csv")))
        for name in () if arguments.tuning or arguments.no_peers else CLASSIFIERS:
            report(name, against_peers(Peer(name, arguments.cache), sets))


if __name__ == "__main__":
    main()
