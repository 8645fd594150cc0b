// Deliveries to 100 endpoints. The clock runs from the commit, so making graphile-worker's jobs is left out.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { emptySet, importFile } from "../data/data-sets.ts";
import { documentOf } from "../data/documents.ts";
import { JSON_LINES, writeListing } from "../data/listings.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { connect, sql } from "../harness/postgres.ts";
import { alternate, pluck } from "../harness/rounds.ts";
import { installPeer } from "../peers/install.ts";

const ENDPOINTS = 100;
const PATIENCE_MS = 600_000;

const CREATE = "mutation ($url: String!) { createWebhook(url: $url) { id } }";

// Jobs of one queue run by their times, which must differ to keep their order.
const ADD_JOBS = `SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(
  SELECT ('deliver', json_build_object('url', url, 'id', 'msg_' || endpoint || '_' || place, 'message', message::json),
    'endpoint ' || endpoint, now() - interval '1 minute' + place * interval '1 microsecond', NULL, NULL, NULL, NULL)::graphile_worker.job_spec
  FROM unnest($1::text[]) WITH ORDINALITY m (message, place), unnest($2::text[]) WITH ORDINALITY e (url, endpoint)
  ORDER BY place))`;

/** One server for all endpoints, which answers at once. */
async function startEndpoints(bench: Bench) {
  let [bodies, missing, onAll] = [[] as string[][], 0, () => {}];
  const server = createServer((request, response) => {
    let body = "";
    request.setEncoding("utf8").on("data", (text) => {
      body += text;
    });
    request.on("end", () => {
      bodies[Number(request.url?.slice(1))]?.push(body);
      response.writeHead(204).end();
      if (--missing === 0) onAll();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  bench.defer(async () => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  const urls = Array.from({ length: ENDPOINTS }, (_, endpoint) => `http://127.0.0.1:${port}/${endpoint}`);

  /** Fails unless every endpoint gets the same events, once each and in order. */
  async function receive(events: number, commit: () => Promise<unknown>) {
    [bodies, missing] = [urls.map(() => []), events * ENDPOINTS];
    const all = new Promise<void>((resolve, reject) => {
      onAll = resolve;
      setTimeout(() => reject(new Error(`${missing} deliveries never came.`)), PATIENCE_MS).unref();
    });
    await commit();
    const start = performance.now();
    await all;
    const rate = (events * ENDPOINTS * 1000) / (performance.now() - start);
    const [first = []] = bodies;
    const seq = JSON.parse(first[0] as string).data.seq;
    const wanted = Array.from({ length: events }, (_, step) => seq + step);
    for (const own of bodies) {
      assert.deepEqual(
        own.map((body) => JSON.parse(body).data.seq),
        wanted,
      );
    }
    return { rate, messages: first };
  }
  return { urls, receive };
}

async function deliveries(bench: Bench): Promise<Figure[]> {
  const events = Math.max(10, bench.scaled(200));
  const { urls, receive } = await startEndpoints(bench);

  const ownUrl = await bench.database(await emptySet(bench));
  const listing = await writeListing(bench, JSON_LINES, events, (record) => documentOf(record, 1));
  await importFile(bench, ownUrl, listing, { created: events });
  const server = await bench.serve({ DATABASE_URL: ownUrl, TIDEMARK_WEBHOOK_ALLOW: "127.0.0.1" });
  for (const url of urls) {
    const body = JSON.stringify({ query: CREATE, variables: { url } });
    const reply = await fetch(server.url, { method: "POST", headers: { "content-type": "application/json" }, body });
    assert.equal(((await reply.json()) as { errors?: unknown }).errors, undefined);
  }
  let writes = 0;
  const ours = () =>
    receive(events, () => sql(ownUrl, "UPDATE tidemark.subsidy SET issuer = $1", [`Agency ${++writes}`]));

  // Each has a round to warm up in, and the peer posts the bodies that Tidemark did.
  const { messages } = await ours();
  const peerUrl = await bench.database();
  await installPeer("worker");
  await bench.peer("worker/worker.ts", peerUrl);
  const peer = await connect(peerUrl);
  bench.defer(() => peer.end());
  async function baseline() {
    await peer.query("BEGIN");
    await peer.query(ADD_JOBS, [messages, urls]);
    await peer.query("ANALYZE graphile_worker._private_jobs, graphile_worker._private_job_queues");
    const round = await receive(events, () => peer.query("COMMIT"));
    await sql(peerUrl, "VACUUM");
    return round;
  }
  await baseline();

  const rounds = await alternate(bench.options.rounds, { ours, baseline });
  return [
    {
      name: `Webhooks to ${ENDPOINTS} endpoints, signed and in order`,
      unit: "deliveries/s",
      ours: pluck(rounds.ours, "rate"),
      baseline: pluck(rounds.baseline, "rate"),
      baselineName: "graphile-worker",
      target: { atLeast: 2 },
      headline: true,
    },
  ];
}

export const webhooks: Suite = { deliveries };
