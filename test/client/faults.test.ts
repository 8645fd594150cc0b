import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { type WebSocket, WebSocketServer } from "ws";
import { type ConnectionState, follow, mirror, request } from "../../src/client/index.ts";
import { memoryStore } from "./memory-store.ts";

// These servers are scripted, to fail in ways that a healthy Tidemark does not on demand.

async function httpServer(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/graphql` };
}

const answering = (status: number, body: string, headers = {}) =>
  httpServer((_, response) => response.writeHead(status, headers).end(body));

type Peer = { socket: WebSocket; emit(from: number, to: number): void; fail(extensions: object): void };

/** Runs the next script for each subscription, and records the cursor that it came with. */
async function feedServer(...scripts: ((peer: Peer) => void)[]) {
  const { server, url } = await answering(200, '{"data":{"changes":{"latestCursor":"0"}}}');
  const cursors: string[] = [];
  const inits: unknown[] = [];
  new WebSocketServer({ server }).on("connection", (socket) => {
    const send = (message: object) => socket.send(JSON.stringify(message));
    socket.on("message", (data) => {
      const { id, type, payload } = JSON.parse(String(data));
      if (type === "ping") send({ type: "pong" });
      if (type === "connection_init") {
        inits.push(payload);
        send({ type: "connection_ack" });
      }
      if (type !== "subscribe") return;
      cursors.push(payload.variables.after);
      scripts.shift()?.({
        socket,
        fail: (extensions) => send({ id, type: "error", payload: [{ message: "Refused.", extensions }] }),
        emit(from, to) {
          for (let seq = from; seq <= to; seq++) {
            const changes = { seq, cursor: `${seq}`, padding: "x".repeat(2000) };
            send({ id, type: "next", payload: { data: { changes } } });
          }
        },
      });
    });
  });
  return { url, cursors, inits };
}

async function seqsUpTo(last: number, options: Parameters<typeof follow>[0]) {
  const seqs: number[] = [];
  for await (const { seq } of follow<any>(options)) if (seqs.push(seq) === last) break;
  return seqs;
}

describe("request", () => {
  test.each([
    [404, "<h1>Not found</h1>", "INVALID_PARAMETER"],
    [200, "<h1>Welcome</h1>", "INVALID_PARAMETER"],
    [401, "", "UNAUTHENTICATED"],
    [429, "slow down", "RATE_LIMITED"],
    [502, "Bad gateway", "UNAVAILABLE"],
    [200, '{"errors":[{"message":"Oops","extensions":{"code":"INTERNAL_SERVER_ERROR"}}]}', "INTERNAL"],
  ])("HTTP %i with %j is %s", async (status, body, code) => {
    await expect(request(await answering(status, body), "{ a }")).rejects.toMatchObject({ code });
  });

  test("a server that never answers is UNAVAILABLE", async () => {
    const { url } = await httpServer(() => {});
    await expect(request({ url, timeoutMs: 50 }, "{ a }")).rejects.toMatchObject({
      code: "UNAVAILABLE",
      message: expect.stringContaining("no answer within"),
    });
  });

  test("refuses a URL or key that cannot work, without showing the secret", async () => {
    const { url } = await answering(200, '{"data":{}}');
    await expect(request({ url: url.replace("http://", "") }, "{ a }")).rejects.toThrow("must look like http://");
    for (const endpoint of [{ url, key: "se\ncret" }, { url: url.replace("//", "//me:secret@") }]) {
      const error: any = await request(endpoint, "{ a }").catch((error) => error);
      expect(error.code).toBe("INVALID_PARAMETER");
      expect(error.message).not.toContain("cret");
    }
  });
});

describe("follow", () => {
  test.each<[string, (peer: Peer) => void]>([
    ["a normal close", ({ socket }) => socket.close(1000)],
    ["a server going away", ({ socket }) => socket.close(1001)],
    ["UNAVAILABLE", ({ fail }) => fail({ code: "UNAVAILABLE" })],
  ])("resumes from its cursor after %s", async (_, interrupt) => {
    const { url, cursors, inits } = await feedServer(
      (peer) => {
        peer.emit(1, 2);
        interrupt(peer);
      },
      (peer) => peer.emit(3, 4),
    );
    expect(await seqsUpTo(4, { url, key: "k" })).toEqual([1, 2, 3, 4]);
    expect(cursors).toEqual(["0", "2"]);
    expect(inits).toEqual([{ authorization: "Bearer k" }, { authorization: "Bearer k" }]);
  });

  test.each(["RATE_LIMITED", "QUOTA_EXCEEDED"])("waits as long as %s says, whatever `retries` is", async (code) => {
    const { url, cursors } = await feedServer(
      ({ emit, fail }) => {
        emit(1, 1);
        fail({ code, retryAfter: 0.4 });
      },
      ({ emit }) => emit(2, 2),
    );
    const states: ConnectionState[] = [];
    expect(await seqsUpTo(2, { url, retries: 0, onState: (state) => states.push(state) })).toEqual([1, 2]);
    expect(states.map(({ status }) => status)).toEqual(["connecting", "live", "waiting", "connecting", "live"]);
    expect(states[2]).toMatchObject({ waitMs: 400, error: { code } });
    expect(cursors).toEqual(["0", "1"]);
  });

  test.each<[string, (peer: Peer) => void]>([
    ["UNAUTHENTICATED", ({ socket }) => socket.close(4401)],
    ["FORBIDDEN", ({ socket }) => socket.close(4403)],
    ["FORBIDDEN", ({ fail }) => fail({ code: "FORBIDDEN" })],
    ["RESYNC_REQUIRED", ({ fail }) => fail({ code: "RESYNC_REQUIRED" })],
  ])("gives up on %s", async (code, refuse) => {
    const { url, cursors } = await feedServer(refuse);
    await expect(seqsUpTo(1, { url })).rejects.toMatchObject({ code });
    expect(cursors).toHaveLength(1);
  });

  test("gives up on a URL that is no Tidemark", async () => {
    const { url } = await answering(404, "Not found");
    await expect(seqsUpTo(1, { url, after: "1" })).rejects.toThrow("HTTP 404");
  });

  test("leaves a flood with the server while the loop is busy, and keeps the connection", async () => {
    let unsent = () => 0;
    const { url, cursors } = await feedServer(({ socket, emit }) => {
      emit(1, 20_000);
      unsent = () => socket.bufferedAmount;
    });
    let count = 0;
    for await (const { seq } of follow({ url })) {
      if (seq !== ++count) expect.unreachable(`event ${count} has seq ${seq}`);
      if (seq === 1) {
        await delay(500);
        expect(unsent()).toBeGreaterThan(20_000_000);
      }
      if (seq === 20_000) break;
    }
    expect(cursors).toEqual(["0"]);
  });

  test("a quiet feed that answers pings is not taken for dead", async () => {
    const { url, cursors } = await feedServer(({ emit }) => setTimeout(() => emit(1, 1), 1600));
    expect(await seqsUpTo(1, { url, heartbeatMs: 500 })).toEqual([1]);
    expect(cursors).toHaveLength(1);
  });

  test("an abort ends a long wait", async () => {
    const { url } = await feedServer(({ fail }) => fail({ code: "QUOTA_EXCEEDED", retryAfter: 30 * 86_400 }));
    const stop = new AbortController();
    const onState = vi.fn((state) => state.status === "waiting" && setTimeout(() => stop.abort(), 20));
    expect(await seqsUpTo(1, { url, signal: stop.signal, onState })).toEqual([]);
    expect(onState).toHaveBeenLastCalledWith(expect.objectContaining({ waitMs: 3_600_000 }));
  });
});

describe("mirror", () => {
  const refusal = (code: string) => JSON.stringify({ errors: [{ message: "No.", extensions: { code } }] });

  test.each([
    ["UNAVAILABLE", 3],
    ["RESYNC_REQUIRED", 2],
    ["FORBIDDEN", 1],
  ])("a server that always says %s gets %i requests", async (code, expected) => {
    let requests = 0;
    const { url } = await httpServer((_, response) => response.end(refusal(code), () => requests++));
    const store = Object.assign(memoryStore(), { cursor: "old" });
    await expect(mirror({ url, subject: "subsidy", store, retries: 2 })).rejects.toMatchObject({ code });
    expect(requests).toBe(expected);
  });
});
