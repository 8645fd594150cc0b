import { once } from "node:events";
import { request } from "node:http";
import { onTestFinished } from "vitest";
import WebSocket from "ws";
import { createKey } from "../../src/access/keys.ts";
import { setPlan } from "../../src/access/plans.ts";
import { apiAt, eventually, type Tidemark } from "../support/tidemark.ts";

export const ALL_FEATURES = ["search", "change_feed", "history", "as_of"];

let plans = 0;

/** A key on a plan that exists, or on a new one with every feature and only the limits given. */
export async function keyOn({ db, url }: Tidemark, plan: string | object = {}, more: object = {}) {
  const name = typeof plan === "string" ? plan : `plan${++plans}`;
  if (typeof plan !== "string") await setPlan(db, name, { features: ALL_FEATURES, ...plan });
  const made = await createKey(db, { plan: name, ...more });
  return { ...made, ...apiAt(url, made.key), plan: name, headers: { authorization: `Bearer ${made.key}` } };
}

/** A request with any headers, `Host` and `Origin` among them. A body that is no text is sent as JSON. */
export async function send(url: string, body: unknown, headers: object = {}, method = "POST") {
  const outgoing = request(url, { method, headers: { "content-type": "application/json", ...headers } });
  outgoing.end(typeof body === "string" || body === undefined ? body : JSON.stringify(body));
  const [response] = await once(outgoing, "response");
  const text = Buffer.concat(await response.toArray()).toString();
  const json = text.startsWith("{") ? JSON.parse(text) : {};
  const error = json.errors && { ...json.errors[0].extensions, message: json.errors[0].message };
  return { status: response.statusCode, headers: response.headers, data: json.data, error };
}

/** A socket that speaks graphql-ws by hand. Without `parameters`, it does not authenticate. */
export async function openSocket(url: string, parameters?: object, headers: Record<string, string> = {}) {
  const socket = new WebSocket(url.replace("http", "ws"), "graphql-transport-ws", { headers, maxPayload: 0 });
  onTestFinished(() => socket.terminate());
  const messages: any[] = [];
  socket.on("message", (text) => messages.push(JSON.parse(String(text))));
  const closed = new Promise<{ code: number; reason: string }>((resolve) =>
    socket.on("close", (code, reason) => resolve({ code, reason: String(reason) })),
  );
  await once(socket, "open");
  socket.on("error", () => {});
  const say = (message: object | string) =>
    socket.send(typeof message === "string" ? message : JSON.stringify(message));
  if (parameters) {
    say({ type: "connection_init", payload: parameters });
    await Promise.race([once(socket, "message"), closed]);
  }
  let ids = 0;
  function start(payload: object) {
    const id = String(++ids);
    say({ type: "subscribe", id, payload });
    return id;
  }
  /** The first answer to an operation, in the shape that `send` gives. */
  async function ask(payload: object) {
    const id = start(payload);
    const answer = await eventually(() => messages.find((message) => message.id === id) ?? Promise.reject(Error(id)));
    const [error] = answer.type === "error" ? answer.payload : (answer.payload.errors ?? []);
    return { data: answer.payload.data, error: error && { ...error.extensions, message: error.message } };
  }
  return { socket, messages, closed, say, start, ask };
}
