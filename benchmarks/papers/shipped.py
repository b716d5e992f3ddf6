"""The shipped `lbp` and `daf`, trained on no CK+ image, with settings chosen on half of its people."""

import cv2
import numpy as np

from benchmarks.papers.clips import held, is_complete
from benchmarks.papers.rows import pair_predictions, show_gain, show_hits, show_score
from mien.commands.evaluate.validation import evaluate_model
from mien.commands.train.corpus import Viewing
from mien.commands.train.datasets.dataset import Clip, Dataset
from mien.commands.train.run import corpus_for
from mien.core.catalog import load_model
from tests.processes import Server


def run(data: Dataset) -> None:
    people = sorted({clip.subject for clip in data.clips})
    groups = {"all people": set(people), "people not tuned on": set(people[1::2])}
    for name in ("lbp", "daf"):
        model = load_model(name)
        corpus = corpus_for(model, data, Viewing())
        for group, members in groups.items():
            part = corpus.only(lambda each, members=members: each.clip.subject in members)
            show_score(f"shipped {name}, CK+ 415, {group}", evaluate_model(model, part).scores["stills"])
            if name == "daf":
                with_, without = (
                    pair_predictions(model, part.recordings, baseline=given) for given in (True, False)
                )
                show_gain("  differential against plain AAM features", with_, without)

    rng = np.random.default_rng(0)
    with Server() as server:
        right = {clip: _verdict(server, clip, rng) == clip.label for clip in filter(is_complete, data.clips)}
    for group, members in groups.items():
        hits = (hit for clip, hit in right.items() if clip.subject in members)
        show_hits(f"shipped daf, CK+ 45, apex held, over HTTP, {group}", hits)


def run_on_fer(data: Dataset) -> None:
    """Settings were chosen on the images of the even lines."""
    for name in ("lbp", "daf"):
        model = load_model(name)
        corpus = corpus_for(model, data.part("test"), Viewing())
        untuned = corpus.only(lambda each: int(each.clip.name.rpartition(":")[2]) % 2 == 1)
        for group, part in {"all images": corpus, "images not tuned on": untuned}.items():
            show_score(f"shipped {name}, FER+, {group}", evaluate_model(model, part).scores["stills"])


def _verdict(server: Server, clip: Clip, rng: np.random.Generator) -> str:
    session = server.session(model="daf")
    for picture in held(clip, rng):
        jpeg = cv2.imencode(".jpg", picture.image)[1].tobytes()
        server.frame(session, jpeg, timestamp_ms=picture.timestamp_ms).raise_for_status()
    return server.summary(session)["verdict"]["label"]
