import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createClient } from "graphql-ws";
import { SignJWT } from "jose";
import WebSocket from "ws";
import { emptySet } from "../data/data-sets.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { ask, loader } from "../harness/http.ts";
import { connect, sql } from "../harness/postgres.ts";
import { alternate, pluck, secondsOf } from "../harness/rounds.ts";
import { WARM_UP_SECONDS } from "../peers/postgraphile/start.ts";
import { counted } from "../report/numbers.ts";

const TENANTS = 1_000;
const ROWS_EACH = 100;
const SECRET = randomBytes(32).toString("hex");
const RULE = ["--access", "tenant=claims.tenant"];

const tokenOf = (tenant: number) =>
  new SignJWT({ sub: `user ${tenant}`, plan: "bench", tenant })
    .setProtectedHeader({ alg: "HS256" })
    .setExpirationTime("1d")
    .sign(Buffer.from(SECRET));

const fillSql = (tenants: number) =>
  `INSERT INTO doc SELECT n, n % ${tenants}, 'Invented title ' || n, 0 FROM generate_series(0, ${tenants * ROWS_EACH - 1}) n`;

/** A database with one empty public table, `doc`. */
async function trackedDoc(bench: Bench, options: string[]): Promise<string> {
  const url = await bench.database(await emptySet(bench));
  await sql(
    url,
    `CREATE TABLE doc (id int PRIMARY KEY, tenant int, title text, stars int);
     INSERT INTO tidemark.plan (name, features) VALUES ('bench', '{search,change_feed,history,as_of}')`,
  );
  await bench.tidemark(url, "track", "doc", "--public", ...options);
  return url;
}

async function serveDocs(bench: Bench, tenants: number, options = RULE) {
  const databaseUrl = await trackedDoc(bench, options);
  await sql(databaseUrl, fillSql(tenants));
  await bench.tidemark(databaseUrl, "tick");
  await sql(databaseUrl, "ANALYZE");
  const { url } = await bench.serve({ DATABASE_URL: databaseUrl, TIDEMARK_JWT_SECRET: SECRET });
  return { url, databaseUrl };
}

const READS = {
  "feed page": "{ page: changes { nodes { type subjectId version } } }",
  "sync with a digest": `{ page: sync(subject: "public.doc") { digest nodes { ... on Version { subjectId document } } } }`,
};

async function reads(bench: Bench): Promise<Figure[]> {
  const tenants = bench.scaled(TENANTS);
  // Two tenants, so that the baseline's feed too is longer than a node reads from memory.
  const [many, few] = [await serveDocs(bench, tenants), await serveDocs(bench, 2)];
  const key = await tokenOf(0);
  const figures: Figure[] = [];
  for (const [name, query] of Object.entries(READS)) {
    for (const { url } of [many, few]) {
      const { page } = await ask<{ page: { nodes: unknown[] } }>(url, query, {}, key);
      assert.equal(page.nodes.length, ROWS_EACH);
    }
    const loaderOf = ({ url }: typeof many) => loader(bench, url, { query, variables: [{}], key });
    const contenders = { many: await loaderOf(many), few: await loaderOf(few) };
    for (const load of Object.values(contenders)) await load(WARM_UP_SECONDS);
    const rates = await alternate(bench.options.rounds, contenders);
    figures.push({
      name: `A tenant's ${name}, ${ROWS_EACH} rows, among ${counted(tenants, "tenants")}`,
      unit: "requests/s",
      ours: pluck(rates.many, "rate"),
      baseline: pluck(rates.few, "rate"),
      baselineName: "among 2 tenants",
      target: { atLeast: 0.5 },
    });
  }
  return figures;
}

const LATEST = "{ changes(first: 0) { latestCursor } }";
const SUBSCRIPTION = `subscription ($filter: ChangeFilter, $after: String) {
  changes(filter: $filter, after: $after) { subjectId changes { field after } } }`;

/** Each write is for one subscriber, and waits until that one has it. */
const live = (isRuled: boolean) => async (bench: Bench) => {
  const tenants = bench.scaled(TENANTS);
  const { url, databaseUrl } = await serveDocs(bench, tenants, isRuled ? RULE : []);
  const arrivals = new EventEmitter();
  for (let tenant = 0; tenant < tenants; tenant++) {
    const token = await tokenOf(tenant);
    const { changes } = await ask<{ changes: { latestCursor: string } }>(url, LATEST, {}, token);
    const connectionParams = { authorization: `Bearer ${token}` };
    const client = createClient({ url: url.replace("http", "ws"), webSocketImpl: WebSocket, connectionParams });
    bench.defer(async () => client.dispose());
    const filter = { subjects: ["public.doc"], where: isRuled ? null : { tenant: { eq: tenant } } };
    const connected = new Promise((resolve) => client.on("connected", resolve));
    client.subscribe(
      { query: SUBSCRIPTION, variables: { filter, after: changes.latestCursor } },
      { next: () => arrivals.emit("event", tenant), error: (error) => arrivals.emit("error", error), complete() {} },
    );
    await connected;
  }
  const writer = await connect(databaseUrl);
  bench.defer(() => writer.end());
  let writes = 0;
  async function meanMs() {
    const [start, before] = [performance.now(), writes];
    while (performance.now() - start < bench.options.seconds * 1000) {
      const id = writes++ % tenants;
      const [[tenant]] = await Promise.all([
        once(arrivals, "event"),
        writer.query("UPDATE doc SET stars = stars + 1 WHERE id = $1", [id]),
      ]);
      assert.equal(tenant, id, "An event reached the wrong subscriber.");
    }
    return (performance.now() - start) / (writes - before);
  }
  await meanMs();
  const { ours } = await alternate(bench.options.rounds, { ours: meanMs });
  const kind = isRuled ? "tenant" : "where";
  return [
    { name: `From a write to its one subscriber, of ${counted(tenants, `with a ${kind} each`)}`, unit: "ms", ours },
  ];
};

async function publishing(bench: Bench): Promise<Figure[]> {
  const tenants = bench.scaled(TENANTS);
  const rate = (options: string[]) => () =>
    bench.scope(async () => {
      const url = await trackedDoc(bench, options);
      await sql(url, fillSql(tenants));
      return (tenants * ROWS_EACH) / (await secondsOf(() => bench.tidemark(url, "tick")));
    });
  const { ours, baseline } = await alternate(bench.options.rounds, { ours: rate(RULE), baseline: rate([]) });
  const name = "Making and publishing versions of a table with an access rule";
  return [{ name, unit: "versions/s", ours, baseline, baselineName: "no rule" }];
}

export const tenants: Suite = { reads, live: live(true), where: live(false), publishing };
