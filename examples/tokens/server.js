// A back end that holds mien's key, and hands each visitor a token that opens one session and nothing else.
// From the repository's root, in two terminals:
//
//     MIEN_API_KEYS=choose-a-secret mien serve
//     MIEN_API_KEY=choose-a-secret node examples/tokens/server.js
//
// Then open http://localhost:8080. MIEN_URL and PORT change the addresses.

import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { Client } from "mien";

const { MIEN_URL = "http://127.0.0.1:8000", MIEN_API_KEY, PORT = "8080" } = process.env;
// The page tries again by itself, so a request need not wait here.
const mien = new Client(MIEN_URL, { apiKey: MIEN_API_KEY, patienceMs: 0 });

/** @param {string} name */
const file = (name) => readFile(new URL(name, import.meta.url), "utf8");

async function newTicket() {
  // A real back end checks here who is asking. It also chooses the options, which a token cannot change.
  const session = await mien.session({ gestures: ["smile"], ttl_s: 600 });
  return JSON.stringify(session.ticket);
}

/** @type {Record<string, [string, () => Promise<string>]>} */
const ROUTES = {
  "GET /": ["text/html", async () => (await file("index.html")).replace("MIEN_URL/", `${mien.url}`)],
  "GET /page.js": ["text/javascript", () => file("page.js")],
  "POST /ticket": ["application/json", newTicket],
};

createServer(async (request, response) => {
  const route = ROUTES[`${request.method} ${request.url}`];
  if (!route) return response.writeHead(404).end();
  const [type, content] = route;
  try {
    const body = await content();
    response
      .writeHead(200, { "Content-Type": `${type}; charset=utf-8`, "Cache-Control": "no-store" })
      .end(body);
  } catch (error) {
    console.error(error);
    response.writeHead(502).end();
  }
}).listen(Number(PORT), "127.0.0.1", () => console.log(`Open http://localhost:${PORT}`));
