// Calls the server that served this page. Addresses are relative, so that any path prefix works.

/** A refusal by the server; with status 0, the lack of any answer. */
export class Problem extends Error {
  constructor({ status, detail }) {
    super(detail);
    this.status = status;
  }

  get isPassing() {
    return this.status === 0 || this.status > 500;
  }
}

export const lostConnection = () =>
  new Problem({ status: 0, detail: "The connection to the server failed." });

let apiKey = "";

export function useKey(key) {
  apiKey = key;
}

export const hasKey = () => apiKey !== "";

export async function request(method, path, { headers = {}, ...options } = {}) {
  if (apiKey) headers.Authorization = `Bearer ${apiKey}`;
  const response = await fetch(path, { method, headers, ...options }).catch(() => {
    options.signal?.throwIfAborted();
    throw lostConnection();
  });
  if (response.ok) return response;
  // A proxy's refusal need not be JSON.
  const { detail } = await response.json().catch(() => ({}));
  throw new Problem({ status: response.status, detail: detail ?? `The server answered ${response.status}.` });
}

export const requestJson = async (...call) => (await request(...call)).json();

/** The values in an NDJSON response, a batch at a time. */
export async function* readLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => Promise.reject(lostConnection()));
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    yield lines.map((line) => JSON.parse(line));
  }
}
