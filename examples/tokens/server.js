// A backend that holds mien's key. It gives each visitor a token for one session, hears of their smiles by
// webhook, and keeps the frame table when they are done. docs/web-app.md says how to run it.

import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Client, MienError } from "mien";
import { Webhook, WebhookVerificationError } from "standardwebhooks";

/**
 * @import { IncomingMessage } from "node:http"
 * @typedef {{ status?: number, type?: string, body?: string }} Answer
 * @typedef {{ request: IncomingMessage, url: URL, visitor: string }} Visit
 */

const { MIEN_URL = "http://127.0.0.1:8000", MIEN_API_KEY, MIEN_WEBHOOK_SECRET, PORT = "8080" } = process.env;
if (!MIEN_API_KEY || !MIEN_WEBHOOK_SECRET) throw new Error("Set MIEN_API_KEY and MIEN_WEBHOOK_SECRET.");
// The page tries again by itself, so a request need not wait here.
const mien = new Client(MIEN_URL, { apiKey: MIEN_API_KEY, patienceMs: 0 });
const webhook = new Webhook(MIEN_WEBHOOK_SECRET);

// Your database goes in place of these two. Both are by visitor.
/** @type {Map<string, Set<string>>} */
const smiles = new Map();
/** @type {Map<string, string>} */
const tables = new Map();

/** @param {Visit} visit */
async function issueTicket({ visitor }) {
  // The backend chooses the options, and a token cannot change them.
  const session = await mien.session({
    gestures: ["smile"],
    metadata: { visitor },
    record: true,
    token_ttl_s: 300,
    ttl_s: 600,
  });
  return json(session.ticket);
}

/** @param {Visit} visit */
async function hearWebhook({ request }) {
  const headers = /** @type {Record<string, string>} */ (request.headers);
  // The signature is of the body as it was sent, so it must not be parsed first.
  const event = /** @type {any} */ (webhook.verify(await text(request), headers));
  console.log(`${event.metadata.visitor}: ${event.type} ${event.label ?? ""}`);
  // A message can come twice, but it keeps its id.
  if (event.type === "gesture_started")
    smiles.getOrInsert(event.metadata.visitor, new Set()).add(headers["webhook-id"]);
  return { status: 204 };
}

/** @param {Visit} visit */
async function finish({ url, visitor }) {
  const session = await mien.resume(url.searchParams.get("session") || "none");
  if (session.options.metadata?.visitor !== visitor) return { status: 404 };
  await session.finish();
  const { verdict, frame_count } = await session.summary();
  tables.set(visitor, await session.table());
  await session.delete();
  return json({ verdict: verdict?.label, frames: frame_count, smiles: smiles.get(visitor)?.size ?? 0 });
}

/** @type {Record<string, (visit: Visit) => Promise<Answer>>} */
const ROUTES = {
  "GET /": async () => ({
    type: "text/html",
    body: (await file("index.html")).replace("MIEN_URL/", `${mien.url}`),
  }),
  "GET /page.js": async () => ({ type: "text/javascript", body: await file("page.js") }),
  "POST /ticket": issueTicket,
  "POST /webhook": hearWebhook,
  "POST /finish": finish,
  "GET /table.csv": async ({ visitor }) =>
    tables.has(visitor) ? { type: "text/csv", body: tables.get(visitor) } : { status: 404 },
};

/** @param {string} name */
const file = (name) => readFile(new URL(name, import.meta.url), "utf8");
/** @param {unknown} value */
const json = (value) => ({ type: "application/json", body: JSON.stringify(value) });

/**
 * @param {unknown} error
 * @returns {Answer}
 */
function refusal(error) {
  if (error instanceof WebhookVerificationError) return { status: 401 };
  if (error instanceof MienError && error.status === 404) return { status: 404 };
  console.error(error);
  return { status: 502 };
}

createServer(async (request, response) => {
  const url = URL.parse(request.url ?? "", "http://localhost");
  const route = ROUTES[`${request.method} ${url?.pathname}`];
  if (!url || !route) return response.writeHead(404).end();
  // Your sign-in goes in place of this cookie.
  const visitor = request.headers.cookie?.match(/\bvisitor=([\w-]{36})/)?.[1] ?? randomUUID();
  const { status = 200, type = "text/plain", body } = await route({ request, url, visitor }).catch(refusal);
  response.writeHead(status, {
    "Content-Type": `${type}; charset=utf-8`,
    "Cache-Control": "no-store",
    "Set-Cookie": `visitor=${visitor}; HttpOnly; SameSite=Strict`,
  });
  response.end(body);
}).listen(Number(PORT), "127.0.0.1", () => console.log(`Open http://localhost:${PORT}`));
