"""Stored sessions and model folders: their size, and that those of every release still open.

`released/` holds files exactly as releases wrote them, each beside that release's own answers.
`records/hash-N.json` is all that a worker of format N left in Redis after 70 frames, with its own answers.
"""

import asyncio
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from skimage.data import astronaut

import mien
from mien.core.catalog import load_model
from mien.core.gestures.presets import PRESETS
from mien.core.model_files import write_model
from mien.core.options import ServedOptions
from mien.core.pipeline.clock import Timing
from mien.core.pipeline.observe import Plan, observe
from mien.core.pipeline.sequence import Sequence
from mien.core.pipeline.still import resting_face
from mien.errors import DamagedModelError, LaterFormatError, ModelChangedError
from mien.media.images import decode_image
from mien.serving.sessions.record import FORMAT_VERSION, Record
from mien.serving.stores.redis_store import RedisStore
from mien.serving.stores.store import NOTHING
from tests.faces import CALM, OTHER, SMILING, encode, face, jpeg, scene
from tests.processes import RedisServer

RELEASED = Path(__file__).parent / "released"
EXAMPLE = Path(__file__).parent / "records" / f"format-{FORMAT_VERSION}.json"
"""Written by `python -m tests.test_record` when the format is new, and never again."""
FORMATS = (1, 3, FORMAT_VERSION)


def eventful_frames(model, visits, smiles, **options):
    """Each frame's record and result, in a long session where people come, smile again and again, and go."""

    def followed(*faces):
        image = decode_image(encode(scene(*faces)))
        expected = [each.region for each in observe(model.extractor, image, Plan([], 1)).faces]
        return observe(model.extractor, image, Plan(expected, 1, keeps_readings=True))

    empty = followed()
    places = [
        {who: followed(face(who, x, y, 70)) for who in (CALM, SMILING)} | {None: empty}
        for x, y in itertools.product((80, 240, 400, 560), (110, 370))
    ]
    sequence, random = Sequence(model, ServedOptions(**options)), np.random.default_rng(0)
    timestamp_ms, seq = 1.8e12, 10**15
    for visit, seen in enumerate(places[:visits]):
        for who in [None] * 15 + ([CALM] * 6 + [SMILING] * 6) * smiles:
            timestamp_ms, seq = timestamp_ms + random.uniform(90, 110), seq + 1
            result = sequence.apply(seen[who], Timing(seq, timestamp_ms, timestamp_ms))
            yield Record(FORMAT_VERSION, sequence.options, model.version, sequence.state), result
        if visit == visits - 2:
            sequence.give_baseline(resting_face(model, seen[CALM].faces[0]))


def read(stored):
    return Record.read(stored, lambda name: load_model(name).labels)


def holds(whole, part):
    if isinstance(part, dict):
        return all(name in whole and holds(whole[name], value) for name, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part, strict=False))
    return whole == (pytest.approx(part, abs=2e-4) if isinstance(part, float) else part)


def restore(redis_server, server, name, **changes):
    """A live session whose record is one that the release wrote."""
    session, record = server.session(), json.loads((RELEASED / f"sessions/{name}.json").read_bytes())
    with redis_server.client() as client:
        client.hset(f"mien:session:{session}", "record", json.dumps(record | changes))
    return session, record


def test_a_one_face_record_stays_under_14_kb_with_two_more_faces_expected_back():
    largest = 0
    for record, _ in eventful_frames(load_model("default"), visits=8, smiles=5):
        largest = max(largest, len(record.to_json()))
    assert record.state.people.history.faces_omitted and record.state.people.history.episodes_omitted
    assert largest < 14_000


def test_gesture_definitions_add_their_own_size_to_a_record_and_at_most_300_bytes_each():
    levels = dict.fromkeys(("smile", "cheek_raise", "lips_part"), 0.01)
    gestures = [{"name": f"{number} {'x' * 36}", "actions": levels, "hold_ms": 0} for number in range(32)]
    frames = eventful_frames(load_model("default"), visits=4, smiles=2, gestures=gestures)
    sizes = [(len(record.to_json()), len(result.events)) for record, result in frames]
    assert max(events for _, events in sizes) >= 32
    assert max(sizes)[0] < 14_000 + len(json.dumps(gestures)) + 300 * 32


@pytest.mark.parametrize("version", FORMATS[1:])
def test_a_record_opens_with_every_field_as_it_was(version):
    stored = EXAMPLE.with_name(f"format-{version}.json").read_bytes()
    record, written = read(stored).to_dict(), json.loads(stored)
    if version < 4:
        # Those formats kept the people in the state itself, and had one pool beside the longest-seen face.
        people = record["state"].pop("people")
        (pool,), history = people["history"]["pools"], written["state"]["history"]
        assert holds(
            [pool["spans"], pool["face_id"]], [history.pop("pool"), history.pop("contenders")[0]["id"]]
        )
        record["state"] |= people
    assert holds(record, written | {"format_version": FORMAT_VERSION})


@pytest.mark.parametrize("ids", [3, 64])
@pytest.mark.parametrize("version", [1, 3])
def test_a_whole_hash_goes_on_and_then_turns_earlier_workers_away(workers_redis, workers, version, ids):
    kept = json.loads(EXAMPLE.with_name(f"hash-{version}.json").read_bytes())
    fields = {name: text.encode("latin-1") for name, text in kept["fields"].items()}
    fields["writes"] = fields["writes"][: 8 * ids]
    session, client = workers[0].session(), workers_redis.client()
    key = f"mien:session:{session}"
    client.pipeline().delete(key).hset(key, mapping=fields).expire(key, 60).execute()

    assert holds(workers[0].summary(session)["faces"], kept["summary"]["faces"])
    resent = workers[0].frame(session, jpeg(CALM), seq=69)
    assert holds(resent.json(), kept["reply"]) and mien.FrameResult.from_json(resent.content).seq == 69
    for seq in (70, 71, 72):
        newest_id = client.hget(key, "writes")[:8]
        assert workers[seq % 2].frame(session, jpeg(CALM)).json()["seq"] == seq
        # A worker of formats 1 and 2 writes only on top of the first id here, and reads only `record`.
        assert client.hget(key, "writes")[:8] != newest_id
        assert json.loads(client.hget(key, "record"))["format_version"] >= 3
    assert session in [
        each["id"] for each in workers[0].http.get("/v1/sessions?limit=1000").json()["sessions"]
    ]


def test_a_frame_of_a_long_session_costs_redis_under_2_kb_on_the_wire_and_on_disk():
    async def write_all(redis):
        store, count = RedisStore(redis.url), 0
        stored = NOTHING
        for record, result in eventful_frames(load_model("default"), 3, 12, gestures=list(PRESETS)):
            _, stored = await store.records.write("long", stored, record.to_json(), result.to_json(), 60_000)
            count += 1
        await store.close()
        assert len(stored.record + stored.reply) > 6000
        return count

    with RedisServer("--appendonly", "yes") as redis:
        count, info = asyncio.run(write_all(redis)), redis.client().info()
    assert info["total_net_input_bytes"] / count < 2000
    assert 0 < info["aof_current_size"] / count < 2000


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"format_version": FORMAT_VERSION + 1}, LaterFormatError),
        ({"logs": {"format_version": 2}}, LaterFormatError),
        ({"state": "something else"}, ModelChangedError),
    ],
)
def test_a_record_of_an_unknown_format_is_refused(change, error):
    with pytest.raises(error):
        read(json.dumps(json.loads(EXAMPLE.read_bytes()) | change).encode())


@pytest.mark.parametrize("rebuilt", [False, True])
@pytest.mark.parametrize("name", ["new", "default", "given-baseline", "daf", "two-faces"])
def test_a_released_session_keeps_its_history_and_goes_on(workers_redis, workers, name, rebuilt):
    server = workers[0]
    session, record = restore(workers_redis, server, name, **({"model_version": "older"} if rebuilt else {}))
    before = json.loads((RELEASED / f"sessions/{name}.summary.json").read_bytes())
    assert holds(server.summary(session), before | {"last_seq": record["last_seq"]})

    def image(who):
        return encode(scene(face(who, 170), face(CALM, 470))) if name == "two-faces" else jpeg(who)

    last_ms = record["last_timestamp_ms"] or 0
    results = [
        server.frame(session, image(who), timestamp_ms=last_ms + 100 * count).json()
        for count, who in enumerate([SMILING] * 3 + [CALM] * 8, start=1)
    ]
    events = [(event["type"], event["label"]) for result in results for event in result["events"]]
    assert events[-1:] == [("expression_ended", "joy")]
    assert len(events) == (3 if name == "new" else 1)
    after = server.summary(session)
    assert (after["frame_count"], after["verdict"]["label"]) == (before["frame_count"] + 11, "joy")
    starts = [
        {each["start_ms"] for one in summary["faces"] for each in one["episodes"]}
        for summary in (before, after)
    ]
    assert starts[0] <= starts[1]


@pytest.mark.parametrize("name", ["default", "given-baseline"])
def test_a_baseline_from_another_build_of_the_model_is_absent_and_then_found_again(
    workers_redis, workers, name
):
    session, record = restore(workers_redis, workers[0], name, model_version="older")
    results = [
        workers[0].frame(session, jpeg(who), timestamp_ms=record["last_timestamp_ms"] + 100 * count).json()
        for count, who in enumerate([SMILING] + [CALM] * 5, start=1)
    ]
    assert [result["faces"][0]["baseline"] for result in (results[0], results[-1])] == ["absent", "found"]


def test_a_baseline_crosses_the_upgrade_if_the_model_is_the_same(workers_redis, workers):
    session, _ = restore(workers_redis, workers[0], "two-faces", model_version=load_model("lbp").version)
    faces = workers[0].frame(session, encode(scene(face(SMILING, 170), face(CALM, 470)))).json()["faces"]
    assert [each["baseline"] for each in faces] == ["absent", "given"]


@pytest.mark.parametrize("recipe", ["default", "lbp", "daf"])
def test_a_model_that_the_release_trained_gives_the_same_answers(recipe):
    analyzer = mien.Analyzer(RELEASED / "models" / recipe)
    session = analyzer.session(fps=10)
    answers = {
        "stills": [analyzer.image(jpeg(who)).faces[0] for who in (CALM, OTHER)],
        "session": [session.frame(jpeg(CALM)).faces[0] for _ in range(4)],
    }
    for kind, expected in json.loads((RELEASED / "models/answers.json").read_bytes())[recipe].items():
        for answer, old in zip(answers[kind], expected[:4], strict=True):
            assert (answer.label, answer.baseline) == (old["label"], old["baseline"])
            for name in ("posterior", "embedding", "intensity"):
                # Key points that are rounded differently can flip the steps of an 8-bit network.
                assert getattr(answer, name) == pytest.approx(old[name], abs=0.1)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("projection", lambda array: array[1:]),
        ("projection", lambda array: array[:, 1:]),
        ("projection", lambda array: array * np.nan),
        ("votes", lambda array: array[1:]),
        ("transitions", lambda array: array[1:, 1:]),
        ("paths", lambda array: array[..., 1:]),
        ("steps", lambda array: array[..., 1:]),
    ],
)
def test_a_model_whose_parts_do_not_fit_is_refused_at_load(tmp_path, name, damage):
    model = load_model("daf")
    model.arrays = dict(model.arrays) | {name: damage(model.arrays[name])}
    write_model(model, tmp_path)
    with pytest.raises(DamagedModelError):
        mien.Analyzer(tmp_path)


if __name__ == "__main__":
    *_, (last, _) = eventful_frames(load_model("default"), visits=2, smiles=2)
    EXAMPLE.parent.mkdir(exist_ok=True)
    EXAMPLE.write_bytes(last.to_json() + b"\n")


def test_a_model_folder_of_format_2_answers_as_its_release_did():
    label, embedding = "joy", [-0.858, -0.096, -0.019]
    (found,) = mien.Analyzer(RELEASED / "models-2").image(astronaut(), color="rgb").faces
    assert (found.label, found.embedding) == (label, pytest.approx(embedding, abs=0.05))
