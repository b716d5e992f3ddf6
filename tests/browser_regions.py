"""Checks of the JavaScript client's regions in any browser. `call(function, argument)` runs in the page."""

import io
import json

import numpy as np
from PIL import Image

from tests.browser import as_text
from tests.faces import CALM, SMILING, encode, face, scene

LEAP, RESIZE, FRAMES = 5, 10, 13
LOST_REPLIES = [3]
_PLAY = """async ({ pictures, shots, regions, transport, lostReplies }) => {
    const { Client } = await import("/mien.js");
    const bytes = Uint8Array.fromBase64;
    const images = await Promise.all(pictures.map((text) => createImageBitmap(new Blob([bytes(text)]))));
    const real = { WebSocket, fetch }, sent = [], results = [];
    const losesReply = (label, image) => {
        sent.push({ ...label, bytes: image.length, sum: image.reduce((sum, byte) => sum + byte) });
        return label.seq === lostReplies[0] && lostReplies.shift();
    };
    let sockets = 0;
    window.WebSocket = class extends real.WebSocket {
        constructor(...given) {
            super(...given);
            sockets += 1;
        }
        send(message) {
            super.send(message);
            const label = JSON.parse(new TextDecoder().decode(message).split("\\n")[0]);
            if (losesReply(label, message)) this.onmessage = () => this.close();
        }
    };
    window.fetch = async (address, request) => {
        const [response, query] = [await real.fetch.call(window, address, request), address.searchParams];
        const label = Object.fromEntries([...query].map(([name, text]) => [name, JSON.parse(text)]));
        if (query.has("seq") && losesReply(label, request.body)) throw new TypeError();
        return response;
    };
    try {
        // With a key that cannot be a subprotocol, and no token, frames go over HTTP.
        const apiKey = transport === "http" ? "un/used" : undefined;
        const session = await new Client("/", { regions, apiKey }).session();
        const canvas = document.createElement("canvas");
        for (const [index, shot] of shots.entries()) {
            Object.assign(canvas, { width: images[shot].width, height: images[shot].height });
            canvas.getContext("2d").drawImage(images[shot], index % 3, 0);
            const result = session.frame(canvas, { timestamp_ms: 33 * index });
            // The picture has moved on before the answer comes.
            canvas.width = 1;
            results.push(await result);
        }
        const { frame_count } = await session.summary();
        await session.delete();
        return { sent, results, frame_count, sockets };
    } finally {
        Object.assign(window, real);
    }
}"""
_SHRINK_STRIPES = """async () => {
    const { cutOut } = await import("/static/client/pictures.js");
    const whole = { x: 0, y: 0, width: 900, height: 100 };
    const context = Object.assign(document.createElement("canvas"), whole).getContext("2d");
    for (let x = 0; x < whole.width; x++)
        Object.assign(context, { fillStyle: x % 4 < 2 ? "white" : "black" }).fillRect(x, 0, 1, whole.height);
    return [...cutOut(context, [{ ...whole, scaled_width: 130, scaled_height: 14 }]).image];
}"""


def check_a_story(call, transport="stream"):
    """A face leaps out of its region, the picture changes its size, and a reply is lost."""
    pictures = [
        scene(face(CALM, 220, 270, 260), size=(960, 540)),
        scene(face(SMILING, 720, 270, 260), size=(960, 540)),
        scene(face(SMILING, 480, 180, 173), size=(640, 360)),
    ]
    story = {
        "pictures": [as_text(encode(picture)) for picture in pictures],
        "shots": [(index >= LEAP) + (index >= RESIZE) for index in range(FRAMES)],
        "transport": transport,
    }
    parts = call(_PLAY, story | {"regions": True, "lostReplies": LOST_REPLIES})
    whole = call(_PLAY, story | {"regions": False, "lostReplies": []})
    assert not any("regions" in frame for frame in whole["sent"])
    assert parts["frame_count"] == FRAMES
    assert parts["sockets"] == (transport == "stream") * (1 + len(LOST_REPLIES)), "a refusal closes none"

    tries = [[frame for frame in parts["sent"] if frame["seq"] == seq] for seq in range(FRAMES)]
    first, again = tries[LOST_REPLIES[0]]
    assert first["regions"] and first["bytes"] < whole["sent"][0]["bytes"] / 2 and again["regions"] == []
    first, again = tries[LEAP]
    assert first["regions"] and (again["regions"], again["timestamp_ms"]) == ([], first["timestamp_ms"])
    assert [frame["regions"] for frame in tries[0] + tries[RESIZE]] == [[], []]
    assert tries[RESIZE - 1][0]["regions"][-1]["width"] == 960 and tries[-1][0]["regions"][-1]["width"] == 640

    assert parts["results"][-1]["faces"][0]["label"] == "joy"
    assert "next_regions" not in json.dumps(parts["results"])
    for one, other in zip(parts["results"], whole["results"], strict=True):
        (seen,), (expected,) = one["faces"], other["faces"]
        assert (one["width"], seen["id"], seen["label"]) == (
            other["width"],
            expected["id"],
            expected["label"],
        )
        assert np.allclose(list(seen["box"].values()), list(expected["box"].values()), atol=8)


def check_smoothing(call):
    """Stripes too fine for the new size blend into grey. Unsmoothed, they deviate by 100 levels."""
    shrunk = Image.open(io.BytesIO(bytes(call(_SHRINK_STRIPES))))
    assert np.asarray(shrunk.convert("L")).std() < 35
