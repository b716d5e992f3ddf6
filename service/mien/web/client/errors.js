// What can go wrong with a call.

/** @import { Problem } from "./index.js" */

/** A refusal by the server; with `status` 0, the lack of any answer or of any picture to send. */
export class MienError extends Error {
  /** @override */
  name = "MienError";

  /** @param {Pick<Problem, "status" | "code" | "detail">} problem */
  constructor({ status, code, detail }) {
    super(detail);
    this.status = status;
    this.code = code;
  }

  /** Whether the same call may succeed later. */
  get mayPass() {
    return [0, 408, 502, 503, 504].includes(this.status);
  }

  /** Whether only a new session can go on. */
  get endsSession() {
    return this.code === "session_not_found" || this.code === "model_changed";
  }
}

/** @param {string} detail */
export const unreachable = (detail) => new MienError({ status: 0, code: "unreachable", detail });
export const connectionLost = () => unreachable("The connection to the server failed.");
export const serverSilent = () => unreachable("The server is not answering.");
