import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { pull } from "../../src/ingest/pull.ts";
import { baseUrlOf } from "../../src/ingest/sources/load.ts";
import { cliArgs } from "../support/cli.ts";
import { useCatalogue } from "./catalogue.ts";
import { boampService, euPage } from "./services.ts";
import { type Asked, euRow, hasNative, native, range, refuse, release, upstream } from "./upstream.ts";

const fresh = useCatalogue();
const DAY_MS = 86_400_000;
const calls = range(150).map((index) => euRow(`T-${index}`));

/** A source whose service answers as the last `pullWith` said. */
async function puller(name: string) {
  const catalogue = fresh(name);
  let answer: (asked: Asked) => unknown;
  const { url, requests } = await upstream((asked) => answer(asked));
  function pullWith(given: typeof answer, options = {}) {
    answer = given;
    requests.length = 0;
    const { db, source, id } = catalogue;
    return pull(db, source, { source: id, baseUrl: baseUrlOf(source, url), backoffMs: 1, ...options });
  }
  return { ...catalogue, pullWith, requests, size: async () => Object.keys(await catalogue.records()).length };
}

describe("nothing is removed by", () => {
  const renamed = calls.with(0, euRow("T-0", { title: ["Renamed"] }));

  test.each<[string, (asked: Asked) => unknown, RegExp]>([
    ["an empty success", (asked) => euPage([], asked), /listing is empty/],
    ["half the records, with a count to match", (asked) => euPage(renamed.slice(0, 75), asked), /lacks 75 of 150/],
    [
      "every key in another form",
      (asked) =>
        euPage(
          range(150).map((n) => euRow(`${n}TOPICSen`)),
          asked,
        ),
      /150 of its 150 keys match nothing(?!.*allow-mass)/,
    ],
    ["a service that is down", () => refuse(500), /500/],
    ["rows in a new format", () => ({ totalResults: 2, results: [{ reference: "1" }] }), /No record could be read/],
  ])("%s, which fails the pull", async (_, answer, message) => {
    const { pullWith, records, state } = await puller("eu");
    await pullWith((asked) => euPage(calls, asked));
    const [before, { last_pull_at }] = [await records(), await state()];
    await expect(pullWith(answer, { graceMs: 0 })).rejects.toThrow(message);
    expect(await records()).toEqual(before);
    expect(await state()).toMatchObject({ last_pull_at, last_error: expect.stringMatching(message) });
  });

  test.each<[string, (asked: Asked) => unknown, RegExp]>([
    ["half the records of the count", (asked) => euPage(renamed.slice(0, 75), asked, 150), /75 distinct rows of 150/],
    [
      "a failure on page two",
      (asked) => (asked.query.pageNumber === "2" ? refuse(500) : euPage(renamed, asked)),
      /page 2 did not arrive.*500/,
    ],
    [
      "a record that makes no sense",
      (asked) => euPage(renamed.with(9, euRow("T-9", { deadlineDate: ["soon"] })), asked),
      /T-9.*not a date/,
    ],
  ])("%s, while the rest is imported", async (_, answer, message) => {
    const { pullWith, size, state } = await puller("eu");
    await pullWith((asked) => euPage(calls, asked));
    const { report, warnings } = await pullWith(answer, { graceMs: 0 });
    expect([report.updated, await size()]).toEqual([1, 150]);
    expect([...warnings, (await state()).last_error]).toEqual(Array(2).fill(expect.stringMatching(message)));
  });
});

test("a complete listing removes after the grace period, and a record that returns is restored", async () => {
  const { pullWith } = await puller("eu");
  await pullWith((asked) => euPage(calls, asked));
  expect((await pullWith((asked) => euPage(calls.slice(1), asked))).report.removed).toBe(0);
  expect((await pullWith((asked) => euPage(calls.slice(1), asked), { graceMs: 0 })).report.removed).toBe(1);
  expect((await pullWith((asked) => euPage(calls, asked))).report).toMatchObject({ restored: 1, unchanged: 149 });
});

test("a first failure is stored, and a dry run stores nothing", async () => {
  const { pullWith, state } = await puller("eu");
  expect((await pullWith((asked) => euPage(calls, asked), { dryRun: true })).report.created).toBe(150);
  expect(await state()).toBeUndefined();
  await expect(pullWith(() => refuse(403, "No"))).rejects.toThrow("answered 403");
  expect(await state()).toMatchObject({ last_pull_at: null, last_error: expect.stringContaining("answered 403: No") });
});

describe("an incremental source", () => {
  const ago = (days: number) => new Date(Date.now() - days * DAY_MS).toISOString();
  const day = (days: number) => new Date(ago(days)).toLocaleDateString("sv", { timeZone: "Europe/Paris" });
  const starts = (requests: Asked[]) => [...new Set(requests.map(({ query }) => query.where.split("'")[1]))];
  const one =
    (idweb: string, total_count = 1) =>
    () => ({ total_count, results: [{ idweb, nature: "APPEL_OFFRE" }] });

  test("starts a week back, resumes with an overlap and never removes", async () => {
    const { pullWith, requests, size } = await puller("boamp");
    await pullWith(one("1"));
    expect(starts(requests)).toEqual([day(7)]);
    await pullWith(one("2"), { graceMs: 0 });
    expect([starts(requests), await size()]).toEqual([[day(2)], 2]);
  });

  test("reads a short period again, and is not moved past it by a late --since", async () => {
    const { pullWith, requests } = await puller("boamp");
    await pullWith(one("1", 2));
    await pullWith(one("1"), { since: ago(1) });
    await pullWith(one("1"));
    expect(starts(requests)).toEqual([day(7), day(2)]);
    await pullWith(one("1"));
    expect(starts(requests)).toEqual([day(2)]);
  });

  test.each([false, true])("takes up a long period at the week that failed (pulled before: %s)", async (before) => {
    const { pullWith, requests, size } = await puller("boamp");
    if (before) await pullWith(one("1"));
    await expect(pullWith(() => (requests.length > 1 ? refuse(401) : one("1")()), { since: ago(20) })).rejects.toThrow(
      "401",
    );
    expect([starts(requests), await size()]).toEqual([[day(20), day(13)], 1]);
    await pullWith(one("1"));
    expect(starts(requests)).toEqual([day(15), day(8), day(1)]);
  });

  test("goes on past a bad week, asks for it at each pull, and corrects what it brings at last", async () => {
    const { pullWith, requests, records, state } = await puller("boamp");
    const notice = (idweb: string, days: number, fields = {}) => ({
      idweb,
      dateparution: day(days),
      nature: "APPEL_OFFRE",
      ...fields,
    });
    const service = boampService([
      notice("1", 25),
      notice("2", 18),
      notice("3", 10, { etat: "ANNULATION", annonce_lie: ["2"] }),
    ]);
    const failing = (asked: Asked) =>
      asked.query.where.includes(`>= date'${day(20)}'`) ? refuse(400) : service(asked);

    const first = await pullWith(failing, { since: ago(27) });
    expect(first).toMatchObject({
      report: { created: 2 },
      failed: true,
      warnings: [expect.stringContaining("answered 400")],
    });
    expect((await state()).last_pull_at).toBeNull();
    expect(await pullWith(failing)).toMatchObject({ failed: false, warnings: first.warnings });
    expect(starts(requests)).toEqual([day(20), day(2)]);

    expect((await pullWith(service)).warnings).toEqual([]);
    expect((await records())[2].status).toBe("cancelled");
    await pullWith(service);
    expect(starts(requests)).toEqual([day(2)]);
  });
});

test("another OCDS publisher is read whole, and never removes", async () => {
  const { db, id, source, records } = fresh("ocds");
  const { url } = await upstream((_, count) => ({ releases: [release(`p${count}`, "2026-01-01T00:00:00Z")] }));
  const options = { source: id, baseUrl: new URL(`${url}/releases.json`), graceMs: 0 };
  await pull(db, source, options);
  await pull(db, source, options);
  expect(Object.keys(await records()).sort()).toEqual(["p1", "p2"]);
  await expect(pull(db, source, { ...options, since: "2026-01-01T00:00:00.000Z" })).rejects.toThrow(
    "leave out --since",
  );
});

test.skipIf(!hasNative).each([
  ["eu", "eu-sedia/search-multiple-cutoff.json", 13],
  ["grants-gov", "grants-gov/search2.json", 12],
  ["boamp", "boamp/search-v1-2025-cancellation.json", 4],
  ["ted", "ted/search-eforms.json", 3],
  ["ocds", "ocds/page-2026-09-03.json", 5],
])("%s pulls a real reply, and writes nothing the second time", async (name, file, count) => {
  const { pullWith } = await puller(name);
  function replay({ body, query }: Asked) {
    if (query.cursor) return { releases: [] };
    if (!body?.opportunityId) return native(file);
    return body.opportunityId === 356623 ? native("grants-gov/fetch-opportunity-356623.json") : refuse(404);
  }
  expect((await pullWith(replay)).report.created).toBe(count);
  expect((await pullWith(replay)).report.unchanged).toBe(count);
});

describe("tidemark pull", () => {
  const command = (...args: string[]) => [...cliArgs(), "pull", ...args];
  const run = (env: object, ...args: string[]) =>
    promisify(execFile)(process.execPath, command(...args), { env: { ...process.env, ...env } });

  test("runs the example source, at the address in its setting", async () => {
    const { env, id, records } = fresh("eu");
    const grants = range(3).map((n) => ({
      ref: `G-${n}`,
      name: "Green roofs",
      due: "2031-03-04T17:00:00+01:00",
      max: 50,
    }));
    const { url } = await upstream(({ query }) => ({
      count: 3,
      grants: grants.slice(+query.offset, +query.offset + 2),
    }));
    const setting = { [`TIDEMARK_BASE_URL_${id.toUpperCase()}`]: url };
    const { stdout } = await run({ ...env, ...setting }, "examples/city-grants-source.mjs", "--source", id, "--json");
    expect(JSON.parse(stdout)).toEqual({ created: 3, updated: 0, unchanged: 0, removed: 0, restored: 0 });
    expect((await records())["G-2"].funding).toEqual({ amount_max: 50, currency: "EUR" });
  });

  test("--every goes on after a failure, and stops cleanly", async () => {
    const { env, id, state } = fresh("eu");
    const { url } = await upstream((asked, count) => (count === 1 ? refuse(403) : euPage(calls.slice(0, 2), asked)));
    const args = command("eu", "--source", id, "--base-url", url, "--every", "0.1s");
    const child = spawn(process.execPath, args, { env: { ...process.env, ...env }, stdio: "ignore" });
    onTestFinished(() => void child.kill("SIGKILL"));
    await expect
      .poll(state)
      .toMatchObject({ last_pull_at: expect.any(String), last_error: expect.stringContaining("403") });
    child.kill("SIGTERM");
    expect(await once(child, "exit")).toEqual([0, null]);
  });

  test.each([
    [["europe"], "neither a built-in source (eu, grants-gov, boamp, ted, ocds)"],
    [["examples/city-grants-source.mjs"], "Add --source"],
    [["examples/eu-history.mjs", "--source", "x"], "does not give a source"],
    [["ted", "--since", "2999-01-01"], "--since is in the future"],
  ])("refuses %j before any request", async (args, message) => {
    const { url, requests } = await upstream(() => refuse(400));
    const failure = await run(fresh("eu").env, ...args, "--base-url", url).catch((error) => error);
    expect([failure.code, failure.stderr, requests]).toEqual([1, expect.stringContaining(message), []]);
  });
});
