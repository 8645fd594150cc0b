import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { createClient } from "graphql-sse";
import { onTestFinished } from "vitest";
import { eventually } from "../support/tidemark.ts";

export const urlOf = (url: string, params: Record<string, string | object>) =>
  `${url}?${new URLSearchParams(Object.entries(params).map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]))}`;

async function respond(url: string, headers: object, body?: object): Promise<IncomingMessage> {
  const options = body
    ? { method: "POST", headers: { "content-type": "application/json", ...headers } }
    : { headers: { ...headers } };
  const outgoing = request(url, options).end(JSON.stringify(body));
  return (await once(outgoing, "response"))[0];
}

/** A GET, or with a body a POST. The response's bytes are as they were sent. */
export async function exchange(url: string, headers: object = {}, body?: object) {
  const response = await respond(url, headers, body);
  return { status: response.statusCode, headers: response.headers, body: Buffer.concat(await response.toArray()) };
}

/** An event stream, read by hand so that its ids show. */
export async function openEvents(url: string, query: string, headers: object = {}, variables = {}) {
  const response = await respond(urlOf(url, { query, variables }), { accept: "text/event-stream", ...headers });
  onTestFinished(() => void response.destroy());
  let text = "";
  response.setEncoding("utf8").on("error", () => {});
  response.on("data", (chunk) => (text += chunk));
  const ended = new Promise((resolve) => response.on("close", resolve));
  const blocks = () =>
    text
      .split("\n\n")
      .slice(0, -1)
      .map((block) => Object.fromEntries(block.split("\n").map((line) => /^(\w*): ?(.*)$/s.exec(line)!.slice(1))));
  const results = () =>
    blocks().flatMap(({ event, id, data }) => (event === "next" ? [{ id, ...JSON.parse(data) }] : []));
  return {
    response,
    blocks,
    results,
    /** Waits for so many results. */
    first: (count: number) => eventually(() => (results().length >= count ? results() : Promise.reject(Error(text)))),
    /** Waits for the end. */
    async end() {
      await ended;
      return { code: results().at(-1)?.errors?.[0].extensions.code, isComplete: blocks().at(-1)?.event === "complete" };
    },
  };
}

export function sseClient(url: string, headers: Record<string, string> | (() => Record<string, string>) = {}) {
  const client = createClient({
    url,
    headers,
    retry: () => new Promise((resolve) => setTimeout(resolve, 50)),
    retryAttempts: 200,
  });
  onTestFinished(() => client.dispose());
  return client;
}
