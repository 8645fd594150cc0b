import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { setSourceEnabled } from "../../src/ingest/source-switch.ts";
import { track } from "../../src/tracking/track.ts";
import { keyOn, send } from "../access/callers.ts";
import { ADMIN_KEY, call, startTidemark } from "../support/tidemark.ts";
import { startTracking, VOTES } from "../tracking/tracked.ts";
import { servedDiff } from "./diffs.ts";
import { download, exportUrl } from "./exports.ts";

const ADMIN = { authorization: `Bearer ${ADMIN_KEY}` };

async function start() {
  const t = await startTidemark();
  const solar = (amount_max: number, regions: string[]) =>
    call("solar", { titles: { en: "Solar roofs", nl: "Zonnedaken" }, regions, funding: { amount_max } });
  await t.import([solar(1000, ["east"]), call("gone")], { observedAt: "2026-04-10T00:00:00.000Z" });
  await t.import([solar(1.234, ["east", "west"]), call("wind", { status: "closed", regions: ["Portland, Oregon"] })], {
    observedAt: "2026-05-01T00:00:00.000Z",
    complete: true,
  });
  return t;
}

test("/export gives a search, the catalogue at an instant, or a difference", async () => {
  const t = await start();
  const { headers, text, rows } = await download(t);
  expect(Object.fromEntries(headers)).toMatchObject({
    "content-type": expect.stringContaining("text/csv; charset=utf-8"),
    "content-disposition": 'attachment; filename="subsidy.csv"',
    "cache-control": "no-store",
    "tidemark-rows": "2",
  });
  expect(text).toMatch(/^\ufeffid,titles.en,titles.nl,status,.*\r\n.*\r\n.*\r\n$/);
  const [{ upTo }] = await t.sql(
    `SELECT to_char(max(recorded_at) AT TIME ZONE 'UTC', 'YYYYMMDD"T"HH24MISS.MS"Z"') AS "upTo"
     FROM tidemark.version WHERE record_id <> 'test:gone'`,
  );
  expect(rows).toEqual([
    {
      id: "test:solar",
      exported_version: "2",
      exported_up_to: upTo,
      "titles.en": "Solar roofs",
      "titles.nl": "Zonnedaken",
      status: "open",
      regions: "east; west",
      "funding.amount_max": "1.2340",
    },
    {
      id: "test:wind",
      exported_version: "1",
      exported_up_to: upTo,
      "titles.en": "Call wind",
      status: "closed",
      regions: '["Portland, Oregon"]',
    },
  ]);
  for (const [query, keys] of Object.entries({
    "q=roof": "solar",
    "statuses=closed,cancelled": "wind",
    "regions=north&regions=west": "solar",
    'regions=["Portland, Oregon"]': "wind",
    "amountAtLeast=1.2": "solar",
    "at=2026-04-20": "gone solar",
    "at=2026-04-20&amountAtLeast=500": "solar",
    "subject=notice": "",
  })) {
    expect((await download(t, query)).rows.map(({ id }) => id.slice(5)).join(" "), query).toBe(keys);
  }
  const changed = { kind: "changed", id: "test:solar", title: "Solar roofs" };
  expect((await download(t, "from=2026-04-10&to=2026-05-10&delimiter=;")).rows).toEqual([
    { kind: "removed", id: "test:gone", title: "Call gone" },
    { ...changed, field: "funding.amount_max", before: "1000", after: "1,2340" },
    { ...changed, field: "regions", before: "east", after: "east; west" },
    { kind: "added", id: "test:wind", title: "Call wind" },
  ]);
});

test("in CSV, a text that Excel would run or convert stays text, and others stay as they are", async () => {
  const t = await startTidemark();
  const spelt = [
    ...["=1+1", "+1", "-x", "@x", "＝1", "'=1", "#N/A"].map((text) => [text, `'${text}`]),
    ...["007", "123456789012", "1E5", "3/4", "MAR1", "1 mai 2026", "5%", "TRUE"].map((text) => [text, `\t${text}`]),
    ...["'t Hooft", "45000000", "Call 1", "May", "a-1", 'a,"b"\nc'].map((text) => [text, text]),
    ["a\r\u0007b", "'a_x000D__x0007_b"],
  ];
  const funding = { amount_min: -5, amount_max: 2 ** 53 };
  await t.import(spelt.map(([issuer], index) => call(`${100 + index}`, { issuer, funding })));
  const { rows } = await download(t);
  expect(rows.map(({ issuer }) => issuer)).toEqual(spelt.map(([, cell]) => cell));
  expect(rows[0]).toMatchObject({ "funding.amount_min": "-5", "funding.amount_max": "\t9007199254740992" });
});

test("/export names what is wrong with a request", async () => {
  const t = await start();
  for (const [query, message] of Object.entries({
    "status=open": /Unknown parameter "status". Use: .*statuses/,
    "statuses=opne": /statuses: .*OPNE/,
    "regions=": /regions has an empty value/,
    "regions=[a": /regions must be values between commas, or a JSON array/,
    "regions=%00": /NUL/,
    "amountAtLeast=much": /amountAtLeast: /,
    "closesAfter=soon": /closesAfter: .*real date/,
    "sources=tset": /Unknown source "tset"/,
    "subject=prize": /Unknown subject/,
    "subject=notice&instrumentTypes=grant": /Only subsidies/,
    "format=pdf": /format must be "csv" or "xlsx"/,
    "format=xlsx&delimiter=;": /CSV only/,
    "at=2026-02-30": /at must be a real date/,
    "at=2999-01-01": /at is in the future/,
    "from=2999-01-01": /from is in the future/,
    "at=2026-01-01&at=2026-01-02": /Give at once/,
    "at=2026-01-01&from=2026-01-01": /not both/,
    "to=2026-01-01": /needs from/,
    "q=solar&at=2026-01-01": /present records only/,
  })) {
    const { status, error } = await download(t, query);
    expect([status, error?.code, error?.message], query).toEqual([
      400,
      "INVALID_PARAMETER",
      expect.stringMatching(message),
    ]);
  }
  expect(await send(exportUrl(t), {})).toMatchObject({ status: 405, headers: { allow: "GET" } });
  expect(await send(exportUrl(t), undefined, { origin: "https://other.example" }, "GET")).toMatchObject({
    status: 403,
  });
});

test("/export obeys keys, features, rates and quotas", async () => {
  const t = await start();
  expect((await download(t, "", { authorization: "Bearer wrong" })).status).toBe(401);
  const free = await keyOn(t, "free");
  expect((await download(t, "", free.headers)).rows).toHaveLength(2);
  for (const query of ["at=2026-04-20", "from=2026-04-20"]) {
    expect(await download(t, query, free.headers)).toMatchObject({ status: 403, error: { feature: "as_of" } });
  }

  const limited = await keyOn(t, { quota: 3 });
  const remaining = async () => (await limited.query("{ viewer { quotaRemaining } }")).viewer.quotaRemaining;
  expect([(await download(t, "format=xlsx", limited.headers)).status, await remaining()]).toEqual([200, 1]);
  const refused = await download(t, "", limited.headers);
  expect([refused.status, refused.error.code, await remaining()]).toEqual([429, "QUOTA_EXCEEDED", 1]);
  expect(Number(refused.headers.get("retry-after"))).toBeGreaterThan(0);

  const slow = await keyOn(t, { requestsPerMinute: 1 });
  await slow.query("{ viewer { plan } }");
  expect(await download(t, "", slow.headers)).toMatchObject({ status: 429, error: { code: "RATE_LIMITED" } });
});

test("a disabled source is exported to admins only", async () => {
  const t = await start();
  await setSourceEnabled(t.db, "test", false);
  for (const query of ["", "at=2026-04-20", "from=2026-04-10"]) expect((await download(t, query)).rows).toEqual([]);
  expect((await download(t, "at=2026-04-20", ADMIN)).rows).toHaveLength(2);
});

test("a tracked table is exported in its served columns, to those who may see it", async () => {
  const t = await startTracking(
    `CREATE TABLE items (id bigint PRIMARY KEY, price numeric, code text, "=odd" jsonb, secret text, sold boolean);
     INSERT INTO items VALUES (1, 12.50, '1.10', '{"a": [1]}', 'hidden', true), (12345678901234567, NULL, '', NULL, 'hidden', false)`,
    { table: "items", ignore: ["secret"] },
  );
  const query = "subject=public.items";
  expect((await download(t, query)).error.message).toMatch(/Unknown subject/);
  expect((await download(t, query, ADMIN)).text).toBe(
    `\ufeffid,price,code,'=odd,sold\r\n1,12.5,"\t1.10","{""a"":[1]}",true\r\n"\t12345678901234567",,,,false\r\n`,
  );
  await track(t.db, [{ table: "items", public: true }], { includingHistory: true });
  expect((await download(t, query)).rows).toHaveLength(2);
  expect((await download(t, query, (await keyOn(t, "free")).headers)).error).toMatchObject({ feature: "change_feed" });
  expect((await download(t, `${query}&q=a`)).error.message).toMatch(/Leave it out for public.items/);
});

test("no export or difference shows what was erased, or a column that is ignored now", async () => {
  const t = await startTracking(`${VOTES} INSERT INTO votes VALUES (3, 'secret', 'c')`, {
    table: "votes",
    public: true,
  });
  await t.latestCursor();
  const from = await t.value("SELECT clock_timestamp() FROM pg_sleep(0.003)");
  await t.eventsOf("UPDATE votes SET hash = 'secret'; UPDATE votes SET position = 'absent' WHERE id > 1");
  await t.track({ table: "votes", ignore: ["hash"] });
  await t.admin.query(`mutation { eraseRecord(id: "public.votes:3", reason: "asked") { id } }`);
  const exported = async (query: string) => (await download(t, `subject=public.votes&${query}`)).rows;
  expect(await exported(`at=${from}`)).toEqual([
    { id: "1", position: "for" },
    { id: "2", position: "against" },
  ]);
  expect(await exported(`from=${from}`)).toEqual([
    { kind: "changed", id: "public.votes:2", field: "position", before: "against", after: "absent" },
  ]);
  expect(await servedDiff(t, { subject: "public.votes", from })).toMatchObject([{ subjectId: "public.votes:2" }]);
});

test("the queries of the auditing page run", async () => {
  const t = await start();
  await t.import([call("1"), call("2")], { source: "agency" });
  await t.import([call("1")], { source: "agency", complete: true, graceMs: 60_000 });
  const blocks = readFileSync("docs/auditing.md", "utf8").matchAll(/```graphql\n(.*?)```/gs);
  expect(await Promise.all([...blocks].map(([, query]) => t.query(query!)))).toMatchObject([
    { catalogueDiff: { totalCount: 3 } },
    { absentRecords: { nodes: [{ id: "agency:2" }] } },
  ]);
});
