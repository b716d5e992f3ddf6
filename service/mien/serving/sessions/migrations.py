"""Each step takes a stored session, as parsed JSON, from one format to the next."""

import json
from collections.abc import Callable
from typing import Any

from mien.core.labels import NEUTRAL

_Json = dict[str, Any]
_LabelsOf = Callable[[str], tuple[str, ...]]


def _from_format_1(record: _Json, labels_of: _LabelsOf) -> _Json:
    """Format 1 kept totals for each label where format 3 keeps spans, and had no stretch for neutral."""
    state, options, history = record["state"], record["options"], record["state"]["history"]
    labels = labels_of(options["model"])
    now_s, frames = state["clock_s"], state["frame_count"]
    longest, contenders = history["longest"], []
    if longest:
        spans = _spans_of_verdict(longest, history["longest_s"], now_s, labels)
        contenders.append({"id": longest["face_id"], "spans": spans})
    is_pooled = options["max_faces"] == 1 and history["tally"]
    return {
        "format_version": 3,
        "options": options,
        "model_version": record["model_version"],
        "state": {
            **{name: state[name] for name in ("frame_count", "search_due_s", "refit_due_s", "last_id")},
            "faces_ignored": state["faces_ignored"],
            "clock": {
                "seq": record["last_seq"],
                "timestamp_ms": record["last_timestamp_ms"],
                "arrived_ms": record["last_arrival_ms"],
                "now_s": now_s,
                "intervals_s": [now_s / (frames - 1)] if frames > 1 else [],
            },
            "tracks": [_track(track, options, labels) for track in state["tracks"]],
            "places": {
                "baselines": [
                    baseline | {"region": None} if options["max_faces"] == 1 else baseline
                    for baseline in state["baselines"]
                ]
            },
            "history": {
                **{name: history[name] for name in ("faces", "faces_omitted", "episodes_omitted")},
                "contenders": contenders,
                "pool": _spans(history["tally"], history["seen_s"], now_s, labels) if is_pooled else [],
            },
        },
    }


def _track(track: _Json, options: _Json, labels: tuple[str, ...]) -> _Json:
    nothing, end_s = [0.0] * len(labels), track["motion"]["seen_s"]
    current = track["episode"] or {
        "label": track["label"],
        "start_ms": track["seen_ms"],
        "peak_ms": track["seen_ms"],
        "votes": nothing,
        "posterior_seconds": nothing,
        "seconds": 0.0,
    }
    spans = _spans(track["tally"], track["seen_s"] - current["seconds"], end_s - current["seconds"], labels)
    return {
        **{
            name: track[name]
            for name in ("id", "motion", "seen_ms", "seen_s", "posterior", "found", "episodes")
        },
        "given": track["given"] and {"point": track["given"]},
        "labelling": {"current": current, "time_ms": track["time_ms"], "spans": spans, "end_s": end_s},
    }


def _spans(tally: _Json, seen_s: float, end_s: float, labels: tuple[str, ...]) -> list[_Json]:
    spans, votes = [], tally["votes"]
    for label, seconds in enumerate(tally["seconds"]):
        if seconds:
            is_neutral = labels[label] == NEUTRAL
            spans.append(
                _span(label, seconds, tally["posterior_seconds"][label], end_s, [] if is_neutral else votes)
            )
            # Verdicts add up the votes of all spans, so the first carries them.
            votes = votes if is_neutral else [0.0] * len(labels)
    # The rest of the time went to expressions that were too brief to count, and which they were is not known.
    if (brief_s := seen_s - sum(tally["seconds"])) > 1e-6:
        spans.append(_span(len(labels) - 1, brief_s, 0.0, end_s, [], counts=False))
    return spans


def _spans_of_verdict(verdict: _Json, seen_s: float, end_s: float, labels: tuple[str, ...]) -> list[_Json]:
    """An account that gives the same verdict."""
    label, seconds = labels.index(verdict["label"]), verdict["share"] * seen_s
    votes = [] if verdict["label"] == NEUTRAL else [float(other == label) for other in range(len(labels))]
    rest = labels.index(NEUTRAL) if NEUTRAL in labels else label
    return [
        _span(label, seconds, verdict["confidence"] * seconds, end_s, votes),
        _span(rest, seen_s - seconds, 0.0, end_s, [], counts=False),
    ]


def _span(
    label: int,
    seconds: float,
    posterior_seconds: float,
    end_s: float,
    votes: list[float],
    counts: bool = True,
) -> _Json:
    return {
        "label": label,
        "counts": counts,
        "start_s": end_s - seconds,
        "end_s": end_s,
        "seconds": seconds,
        "posterior_seconds": posterior_seconds,
        "votes": votes,
    }


def _from_format_3(record: _Json, _: _LabelsOf) -> _Json:
    """Format 4 pools faces by seat. Format 3 pooled all of them with `max_faces` 1, and otherwise none."""
    state, is_pooled = dict(record["state"]), record["options"]["max_faces"] == 1
    people = {name: state.pop(name) for name in ("last_id", "faces_ignored", "tracks", "places", "history")}
    history = people["history"] = dict(people["history"])
    pool, contenders = history.pop("pool"), history.pop("contenders")

    def seated(face: _Json) -> _Json:
        return face | {"seat": 1 if is_pooled else face["id"]}

    history["pools"] = [
        {
            "seat": seated(face)["seat"],
            "face_id": face["id"],
            "face_s": sum(span["seconds"] for span in face["spans"]),
            "spans": pool if is_pooled else face["spans"],
        }
        for face in contenders[: 1 if is_pooled else None]
    ]
    history["faces"], people["tracks"] = (
        list(map(seated, each)) for each in (history["faces"], people["tracks"])
    )
    people["last_seat"] = 1 if is_pooled else people["last_id"]
    return record | {"format_version": 4, "state": state | {"people": people}}


MIGRATIONS: dict[int, Callable[[_Json, _LabelsOf], _Json]] = {1: _from_format_1, 3: _from_format_3}
"""No release wrote format 2."""


def with_current_fields(reply: bytes) -> bytes:
    """The answer that an earlier release gave to its last frame, which a client may ask for again."""
    result = json.loads(reply)
    result.setdefault("frame_index", result["seq"])
    unmeasured = dict.fromkeys(("speaking", "gaze", "on_screen", "valence", "actions", "points", "peak_ms"))
    result["faces"] = [
        unmeasured | {"readable": True, "gestures": {}, "time_ms": {}} | face for face in result["faces"]
    ]
    return json.dumps(result, separators=(",", ":")).encode()
