// Compiled, never run: with the packed client, and with a client that is generated from openapi/.

import { Client, type FrameResult, MienError } from "mien";
import createClient from "openapi-fetch";
import type { paths } from "./api.js";

declare const photo: Blob;
declare const video: HTMLVideoElement;

const api = createClient<paths>({ baseUrl: "http://127.0.0.1:8000" });
await api.POST("/v1/sessions");
await api.POST("/v1/sessions", { body: { gestures: ["smile", { name: "kiss", actions: { pucker: 0.5 } }] } });
const { data: info } = await api.POST("/v1/sessions", { body: { fps: 15 } });
const path = { id: info?.id ?? "" };
await api.POST("/v1/sessions/{id}/frames", { params: { path, query: { seq: 0 } }, body: photo });
await api.POST("/v1/sessions/{id}/frames", { params: { path }, body: { image: "base64" } });
await api.POST("/v1/videos", { params: { query: { sample_fps: 5 } }, body: new Uint8Array() });
await api.POST("/v1/gestures", { body: { name: "pout", rest: ["a"], examples: ["b"] } });
const { data: summary } = await api.GET("/v1/sessions/{id}", { params: { path } });
summary?.options.max_faces.toFixed();
// @ts-expect-error: the options are still checked.
await api.POST("/v1/sessions", { body: { fps: "fast" } });

const mien = new Client("http://127.0.0.1:8000", { apiKey: "key" });
const still: FrameResult = await mien.image(photo, { points: true });
still.faces[0].posterior.joy.toFixed();
(await mien.video(photo, { sample_fps: 5 }, { onFrame: ({ seq }) => seq.toFixed() })).frames.at(0);
const session = await mien.session({ fps: 15 });
await session.frame(photo, { timestamp_ms: 0 }).catch((error) => error instanceof MienError && error.code);
const whole = await new Client("http://127.0.0.1:8000", { regions: false }).session();
await whole.frame(video, { longestSide: 960 });
for await (const { seq } of session.frames([photo, [video, 40]], { inFlight: 4 })) seq.toFixed();
const kept = await mien.session({ metadata: { visitor: 7 }, record: true, idle_s: 5, token_ttl_s: 60 });
for await (const { type } of kept.follow({ after: (await kept.events()).length })) type.trim();
for await (const { faces } of kept.results()) faces.at(0);
(await kept.table()).concat(`${(await kept.finish())[0].face_id} ${(await mien.usage()).frames}`);
(await mien.sessions())[0].metadata.visitor;
await mien.video(photo, { frames: false, gestures: ["smile", { name: "kiss", actions: { pucker: 0.5 } }] });
const job = await mien.submitJob({ source: "calls/1.mp4" }, { metadata: { call: 1 }, sample_fps: 5 });
(await job.wait({ onProgress: ({ progress }) => progress.toFixed() })).faces.at(0);
const pout = await mien.teachGesture({ name: "pout", rest: [video], examples: [photo] });
const watch = mien.watch(video, { gestures: ["smile", pout], remember: "game" });
watch.on("gesture_started", ({ label, face_id }) => `${label} ${face_id.toFixed()}`);
watch.on("frame", ({ faces }) => watch.session?.setBaseline(watch.capture(faces[0])));
// @ts-expect-error: there is no such event,
watch.on("smiled", () => {});
// @ts-expect-error: or preset,
mien.watch(video, { gestures: ["grin"] });
// @ts-expect-error: or field.
still.faces[0].mood;
