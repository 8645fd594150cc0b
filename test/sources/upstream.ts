import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { fetchRows } from "../../src/ingest/sources/fetch-loop.ts";
import { builtInSources } from "../../src/ingest/sources/index.ts";
import { baseUrlOf } from "../../src/ingest/sources/load.ts";

const nativeDir = new URL("../../../shared/data/native/", import.meta.url);
export const hasNative = existsSync(nativeDir);
export const native = (path: string) => JSON.parse(readFileSync(new URL(path, nativeDir), "utf8"));

export interface Asked {
  path: string;
  query: Record<string, string>;
  /** Parsed JSON, or form data. */
  body: any;
  at: number;
}

/** A loopback server for one test. `answer` gives a Response, a value to send as JSON, or "cut" to drop the socket. */
export async function upstream(answer: (asked: Asked, count: number) => unknown) {
  const requests: Asked[] = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url as string, "http://127.0.0.1");
    const type = request.headers["content-type"];
    const sent = new Response(Buffer.concat(await request.toArray()), { headers: { "content-type": type ?? "" } });
    const body = type && (await (type.startsWith("multipart") ? sent.formData() : sent.json()));
    const asked = { path: url.pathname, query: Object.fromEntries(url.searchParams), body, at: Date.now() };
    const given = await answer(asked, requests.push(asked));
    if (given === "cut") return request.socket.destroy();
    const reply = given instanceof Response ? given : Response.json(given);
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    for await (const chunk of reply.body ?? []) response.write(chunk);
    response.end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return { url: `http://127.0.0.1:${(server.address() as any).port}`, requests };
}

export const refuse = (status: number, text = "", headers = {}) => new Response(text, { status, headers });

export function fetchFrom(name: string, url: string, { since, until, state = {}, ...settings }: any = {}) {
  const source = builtInSources[name];
  const period = { since: since ?? "2026-09-01T00:00:00.000Z", until: until ?? "2026-09-08T00:00:00.000Z" };
  return fetchRows(source, { baseUrl: baseUrlOf(source, url), state, ...period }, { backoffMs: 1, ...settings });
}

export const range = (length: number) => Array.from({ length }, (_, index) => index);

// Invented rows, in the shape of the real ones.

export const euRow = (identifier: string, metadata = {}, reference = `${identifier}TOPICSen`) => ({
  reference,
  metadata: { identifier: [identifier], type: ["1"], title: [`Call ${identifier}`], status: ["31094502"], ...metadata },
});

export const release = (ocid: string, date: string, fields = {}) => ({
  ocid,
  id: date,
  date,
  tag: ["tender"],
  ...fields,
});
