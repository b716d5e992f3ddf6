"""The stored form of a session.

Workers of two releases share Redis during a rolling restart. So when the record's fields change, raise
FORMAT_VERSION and write the new example with `python -m tests.test_record`.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from mien.catalog import load_model
from mien.errors import ModelChangedError
from mien.media.images import decode_image
from mien.options import SessionOptions, Stamp
from mien.pipeline.history import KEPT_EPISODES, KEPT_FACES
from mien.pipeline.observe import Plan, observe
from mien.pipeline.update import give_baseline
from mien.sessions.record import FORMAT_VERSION, Arrival, Record
from tests.faces import CALM, SMILING, jpeg

EXAMPLE = Path(__file__).parent / "records" / f"format-{FORMAT_VERSION}.json"


def eventful_records(model, visits, smiles):
    """The record after each frame of a long session in which people come, smile again and again, and go."""
    seen = {who: observe(model, decode_image(jpeg(who)), Plan([], 1)) for who in (CALM, SMILING, None)}
    record, random = Record(SessionOptions(), model.version), np.random.default_rng(0)
    timestamp_ms, seq = 1.8e12, 10**15
    for visit in range(visits):
        for who in [None] * 15 + ([CALM] * 6 + [SMILING] * 6) * smiles:
            timestamp_ms, seq = timestamp_ms + random.uniform(90, 110), seq + 1
            record.apply(model, seen[who], Arrival(Stamp(seq=seq, timestamp_ms=timestamp_ms), timestamp_ms))
            record.trim()
            yield record
        if visit == visits - 2:
            give_baseline(record.state, record.options, seen[CALM].observations[0])
    give_baseline(record.state, record.options, seen[CALM].observations[0])
    yield record


def test_a_one_face_record_stays_under_8_kb():
    model, largest = load_model("default"), 0
    for record in eventful_records(model, visits=KEPT_FACES + 4, smiles=KEPT_EPISODES + 2):
        largest = max(largest, len(record.to_json()))
    summary = record.summarize(model)
    assert summary.faces_omitted and summary.episodes_omitted
    assert largest < 8000


def test_a_record_of_this_format_opens_with_every_field_as_it_was():
    assert Record.read(EXAMPLE.read_bytes()).to_dict() == json.loads(EXAMPLE.read_bytes()), __doc__


@pytest.mark.parametrize("change", [{"format_version": FORMAT_VERSION + 1}, {"state": "something else"}])
def test_a_record_of_another_format_is_refused(change):
    with pytest.raises(ModelChangedError):
        Record.read(json.dumps(json.loads(EXAMPLE.read_bytes()) | change).encode())


if __name__ == "__main__":
    *_, last = eventful_records(load_model("default"), visits=2, smiles=2)
    EXAMPLE.write_bytes(last.to_json() + b"\n")
