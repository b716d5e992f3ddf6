// The client of the server that served this page, under whatever path prefix.

import { Client } from "./client/index.js";

// The page says at once what went wrong. Only the camera keeps trying.
const connect = (apiKey = "") => new Client(".", { apiKey, patienceMs: 0 });

export let client = connect();
export let hasKey = false;

/** @param {string} key */
export function useKey(key) {
  [client, hasKey] = [connect(key), true];
}
