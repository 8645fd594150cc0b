import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { sourceStatus } from "../../src/ingest/schedule/freshness.ts";
import { claim, dropOtherSchedules, release, renew, saveSchedule } from "../../src/ingest/schedule/leases.ts";
import { checkConfig } from "../../src/server/config.ts";
import { runCli, serveCli } from "../support/cli.ts";
import { ADMIN_KEY, eventually, openTidemark, startTidemark, type Tidemark } from "../support/tidemark.ts";
import { euService } from "./services.ts";
import { euRow, refuse, upstream } from "./upstream.ts";

const calls = euService([euRow("A"), euRow("B")]);
const never = () => new Promise(() => {});
const sourcesOf = async (t: Tidemark) => (await t.query("{ sources { id stale nextPullAt recordCount } }")).sources;
const scheduleOf = async (t: Tidemark) => (await t.sql("SELECT * FROM tidemark.pull_schedule"))[0];
const minutesTo = (instant: string) => Math.round((Date.parse(instant) - Date.now()) / 60_000);

function fileOf(name: string, text: string) {
  const folder = mkdtempSync(`${tmpdir()}/tidemark-`);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(`${folder}/${name}`, text);
  return `${folder}/${name}`;
}

test("a source is pulled once across nodes and restarts, and is stale until it succeeds and when it is late", async () => {
  let answer = () => {};
  const answering = new Promise<void>((resolve) => (answer = resolve));
  const { url, requests } = await upstream((asked) => answering.then(() => calls(asked)));
  const sources = { eu: { every: "6h", baseUrl: url } };
  const t = await startTidemark();
  const nodes = await Promise.all([1, 2].map(() => openTidemark({ env: t.env, sources })));
  expect(await sourcesOf(t)).toMatchObject([{ id: "eu", stale: true }]);
  answer();
  await eventually(async () => expect(minutesTo((await sourcesOf(t))[0].nextPullAt)).toBe(360));
  expect(await sourcesOf(t)).toMatchObject([{ stale: false, recordCount: 2 }]);

  for (const node of nodes) await node.close();
  await (await openTidemark({ env: t.env, sources })).close();
  expect(minutesTo((await sourcesOf(t))[0].nextPullAt)).toBe(360);
  // One for each type of call.
  expect(requests).toHaveLength(3);

  await t.sql("UPDATE tidemark.source SET last_pull_at = now() - interval '13 hours'");
  expect(await sourcesOf(t)).toMatchObject([{ stale: true }]);
  await (await openTidemark({ env: t.env, sources: {} })).close();
  expect(await sourcesOf(t)).toMatchObject([{ stale: false, nextPullAt: null }]);
});

test("failures back off from a minute up to the interval, and a lease has one holder", async () => {
  const t = await startTidemark();
  await t.sql("SELECT tidemark.admit('eu', 'subsidy')");
  await saveSchedule(t.db, { id: "eu", everyMs: 2 * 3_600_000 });
  const waits = [];
  for (const ending of [...Array(8).fill("failed"), "succeeded", "failed", "stopped", "failed"]) {
    await t.sql("UPDATE tidemark.pull_schedule SET next_pull_at = now() - interval '1 s'");
    const leases = (await Promise.all([1, 2, 3].map(() => claim(t.db, "eu")))).filter(Boolean) as string[];
    expect(leases).toHaveLength(1);
    await release(t.db, leases[0], ending);
    expect(await renew(t.db, leases[0])).toBe(false);
    waits.push(Math.abs(minutesTo((await scheduleOf(t)).next_pull_at)));
  }
  expect(waits).toEqual([1, 2, 4, 8, 16, 32, 64, 120, 120, 1, 0, 2]);

  await dropOtherSchedules(t.db, [], "once forgotten");
  expect(await scheduleOf(t)).toBeDefined();
  await t.sql("UPDATE tidemark.pull_schedule SET configured_at = now() - interval '6 minutes'");
  await dropOtherSchedules(t.db, [], "once forgotten");
  expect(await scheduleOf(t)).toBeUndefined();
});

test("a failed pull is stored, and waits as long as the service asks", async () => {
  const { url } = await upstream(() => refuse(429, "quota", { "retry-after": "86400" }));
  const t = await startTidemark({ sources: { eu: { every: "1h", baseUrl: url } } });
  await eventually(async () => expect(minutesTo((await sourcesOf(t))[0].nextPullAt)).toBe(24 * 60));
  const { sources } = await t.admin.query("{ sources { stale lastError } }");
  expect(sources).toEqual([{ stale: true, lastError: expect.stringContaining("answered 429") }]);

  const metrics = await fetch(new URL("/metrics", t.url), { headers: { authorization: `Bearer ${ADMIN_KEY}` } });
  expect(await metrics.text()).toContain('tidemark_source_stale{source="eu"} 1');
  expect(await t.cli("status")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/!! eu has never.*answered 429/),
  });
  await t.sql("UPDATE tidemark.source SET last_pull_at = now()");
  expect(await sourceStatus(t.db)).toMatchObject([
    { needsAttention: false, state: expect.stringMatching(/^was last/) },
  ]);
});

test("another node takes over from one that dies during a pull, and `pull` reads the same config", async () => {
  const { url, requests } = await upstream((asked, count) => (count === 1 ? never() : calls(asked)));
  const sources = { calls: { from: "eu", every: "6h", baseUrl: url } };
  const config = ["--config", fileOf("tidemark.config.mjs", `export default ${JSON.stringify({ sources })}`)];
  const t = await startTidemark();
  const doomed = await serveCli(t.env, config);
  onTestFinished(() => void doomed.child.kill("SIGKILL"));
  await eventually(() => expect(requests).toHaveLength(1));
  await doomed.stop("SIGKILL");
  expect(await claim(t.db, "calls")).toBeUndefined();

  await t.sql(`UPDATE tidemark.pull_schedule
    SET leased_until = leased_until - interval '1 minute', next_pull_at = next_pull_at - interval '1 minute'`);
  await startTidemark({ env: t.env, sources });
  await eventually(async () => expect(await scheduleOf(t)).toMatchObject({ lease: null, failures: 0 }));
  expect(await sourcesOf(t)).toMatchObject([{ id: "calls", stale: false, recordCount: 2 }]);
  expect((await runCli(["pull", "calls", ...config], t.env)).stdout).toContain("2 unchanged");
});

test("a node gives up a pull whose lease has passed to another", async () => {
  const { url, requests } = await upstream((asked, count) => (count === 1 ? never() : calls(asked)));
  const t = await startTidemark({ sources: { eu: { every: "6h", baseUrl: url, timeout: "1h" } } });
  await eventually(() => expect(requests).toHaveLength(1));
  await t.sql(
    "UPDATE tidemark.pull_schedule SET lease = gen_random_uuid(), leased_until = now(), next_pull_at = now()",
  );
  await eventually(async () => expect(await sourcesOf(t)).toMatchObject([{ stale: false, recordCount: 2 }]));
});

test("requests are served while a pull computes, and stopping the node hands the pull on", async () => {
  const { url, requests } = await upstream(() => ({}));
  const busy = `export default { subject: "subsidy", baseUrl: "${url}", read() { for (;;); }, fetch: (r) => r.pages(() => ({})) }`;
  const t = await startTidemark();
  const node = await openTidemark({ env: t.env, sources: { busy: { every: "1h", from: fileOf("busy.mjs", busy) } } });
  await eventually(() => expect(requests).toHaveLength(1));
  for (let count = 0; count < 5; count++) expect(await sourcesOf(node)).toMatchObject([{ stale: true }]);
  await node.close();
  expect(await scheduleOf(t)).toMatchObject({ lease: null, failures: 0 });
});

test("a pull that crashes leaves its node serving", async () => {
  const crashing = `export default { subject: "subsidy", baseUrl: "http://127.0.0.1/", read() {},
    fetch: () => new Promise(() => setTimeout(() => { throw new Error("Out of order"); })) }`;
  const t = await startTidemark({ sources: { own: { every: "1h", from: fileOf("own.mjs", crashing) } } });
  await eventually(async () => expect(await scheduleOf(t)).toMatchObject({ lease: null, failures: 1 }));
  expect((await t.admin.query("{ sources { lastError } }")).sources).toEqual([{ lastError: "Out of order" }]);
});

test("a source that cannot be pulled is refused at the start, and a disabled one is left alone", async () => {
  const check = (eu: object) => () => checkConfig({ sources: { eu } }, "the config");
  expect(check({})).toThrow("sources.eu.every: Expected a duration such as 6h.");
  expect(check({ every: "daily" })).toThrow(
    'sources.eu.every: It must be a duration such as 90s, 30m, 12h or 14d; got "daily".',
  );
  expect(check({ every: "1h", url: "" })).toThrow('Unknown option "url"');

  const { url, requests } = await upstream(calls);
  const t = await startTidemark();
  await t.sql("INSERT INTO tidemark.source (id, subject, enabled) VALUES ('eu', 'subsidy', false)");
  const open = (sources: any) => openTidemark({ env: { ...t.env }, sources });
  await expect(open({ europe: { every: "1h" } })).rejects.toThrow("neither a built-in source");
  await expect(open({ eu: { every: "1h", from: "ted", baseUrl: url } })).rejects.toThrow("feeds the subject subsidy");
  await (await open({ eu: { every: "1h", baseUrl: url } })).close();
  expect(await t.admin.query("{ sources { stale nextPullAt lastError } }")).toEqual({
    sources: [{ stale: false, nextPullAt: null, lastError: null }],
  });
  expect(requests).toEqual([]);
});
