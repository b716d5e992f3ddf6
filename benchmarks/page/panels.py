"""The page's processor time on short, long and crowded recordings: python -m benchmarks.page.panels"""

import tempfile
from pathlib import Path

from benchmarks.page.clock import ThreadClock
from tests.browser import Tab, chromium
from tests.faces import CALM, SMILING, story, write_video
from tests.processes import Server

RECORDINGS = {
    "10 s, one face": {"seconds": 10, "together": 1, "staySeconds": 10},
    "1 h, 360 faces in turn": {"seconds": 3600, "together": 1, "staySeconds": 10},
    "1 min, 50 faces at once": {"seconds": 60, "together": 50, "staySeconds": 60},
}
DRAWINGS = 60
# Each face repeats the same two seconds, which hold one episode.
PREPARE = """async ([loop, { seconds, together, staySeconds }]) => {
    for (const name of ["dashboard", "recording", "server", "download"])
        Object.assign(window, await import(`./static/${name}.js`));
    window.choices = { model: "default", points: false, gestures: [] };
    window.painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const box = (id) => ({ x: 62 * (id % 10), y: 80 * (Math.floor(id / 10) % 6), width: 40, height: 40 });
    window.results = Array.from({ length: 30 * seconds }, (_, seq) => {
        const { faces: [face], events, ...frame } = loop[seq % loop.length];
        const [timestamp_ms, first] = [seq * 100 / 3, together * Math.floor(seq / 30 / staySeconds)];
        const ids = Array.from({ length: together }, (_, place) => first + place + 1);
        return {
            ...frame, seq, timestamp_ms,
            faces: ids.map((id) => ({ ...face, id, box: box(id) })),
            events: ids.flatMap((face_id) => events.map((event) => ({ ...event, face_id, timestamp_ms }))),
        };
    });
}"""
STEPS = {
    "Load the model": "window.taken = new Recording(await loadModel(choices), 'video', 'clip', choices)",
    "Take in the frames": "for (const frame of results) taken.add(frame)",
    "Draw first": "begin(taken); await painted()",
    "Draw a frame": f"for (const frame of results.slice(-{DRAWINGS})) "
    "{ showAt(frame.timestamp_ms); await painted(); }",
    "Save CSV": "await download(taken, 'csv')",
    "Save JSON": "await download(taken, 'json')",
}


def measure(tab):
    clock = ThreadClock(tab.page)
    for name, step in STEPS.items():
        clock.lap_ms()
        tab.page.evaluate(f"async () => {{ {step} }}")
        yield clock.lap_ms() / (DRAWINGS if name == "Draw a frame" else 1)


def main():
    print(f"| Milliseconds | {' | '.join(STEPS)} |\n{'| --- ' * (len(STEPS) + 1)}|")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server() as server,
        chromium(camera=folder, few_processes=False) as browser,
    ):
        clip = write_video(Path(folder, "loop.mp4"), story((CALM, 15), (SMILING, 25), (CALM, 20)))
        loop = server.http.post("/v1/videos", content=clip.read_bytes()).json()["frames"]
        for name, shape in RECORDINGS.items():
            tab = Tab(browser.new_page(accept_downloads=False))
            tab.page.goto(server.url)
            tab.reaches("idle")
            tab.page.evaluate(PREPARE, [loop, shape])
            print(f"| {name} | {' | '.join(f'{ms:,.1f}' for ms in measure(tab))} |", flush=True)
            tab.page.close()


if __name__ == "__main__":
    main()
