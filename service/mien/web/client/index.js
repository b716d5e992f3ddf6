// The JavaScript client of mien, for browsers and Node. Its manual is docs/javascript.md.
//
// The server joins this folder's files into the one module /mien.js, so their top-level names must differ.

export { Client } from "./client.js";
export { MienError } from "./errors.js";
export { Job } from "./job.js";
export { capture } from "./pictures.js";
export { Session } from "./session.js";
export { Watch } from "./watch.js";

/**
 * The types of requests and results are generated from the server's OpenAPI description.
 * @typedef {import("./api.js").components["schemas"]} Schemas
 * @typedef {import("./api.js").operations} Operations
 * @typedef {NonNullable<Operations["analyze_image"]["parameters"]["query"]>} StillOptions
 * @typedef {NonNullable<Operations["analyze_video"]["parameters"]["query"]>} VideoQuery
 * @typedef {Omit<VideoQuery, "gestures"> & Pick<SessionOptions, "gestures">} VideoOptions
 * @typedef {Omit<VideoOptions, "frames"> & Pick<SessionOptions, "metadata">} JobOptions
 * @typedef {Schemas["SessionOptions"]} SessionOptions
 * @typedef {Schemas["OptionsInForce"]} OptionsInForce
 * @typedef {Schemas["BaselineResult"]} BaselineResult
 * @typedef {Schemas["Box"]} Box
 * @typedef {Schemas["Column"]} Column
 * @typedef {Schemas["Episode"]} Episode
 * @typedef {Schemas["Event"]} FaceEvent
 * @typedef {Schemas["FaceResult"]} FaceResult
 * @typedef {Schemas["FaceSummary"]} FaceSummary
 * @typedef {Schemas["FrameResult"]} FrameResult
 * @typedef {Schemas["Gesture"]} Gesture
 * @typedef {Schemas["JobInfo"]} JobInfo
 * @typedef {Schemas["ListedSession"]} ListedSession
 * @typedef {Schemas["Manifold"]} Manifold
 * @typedef {Schemas["ModelInfo"]} ModelInfo
 * @typedef {Schemas["Preset"]["name"]} PresetName
 * @typedef {Schemas["Preset"]} Preset
 * @typedef {Schemas["Problem"]} Problem
 * @typedef {Schemas["FrameRegion"]} Region
 * @typedef {Schemas["SessionSummary"]} SessionSummary
 * @typedef {Schemas["Usage"]} Usage
 * @typedef {Schemas["Verdict"]} Verdict
 * @typedef {Schemas["VideoResult"]} VideoResult
 * @typedef {Schemas["VideoSummary"]} VideoSummary
 */

/**
 * @typedef {import("./pictures.js").Picture} Picture
 * @typedef {import("./session.js").Ticket} Ticket
 * @typedef {import("./watch.js").WatchEvents} WatchEvents
 * @typedef {import("./watch.js").WatchOptions} WatchOptions
 */
