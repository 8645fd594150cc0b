import { expect, test } from "vitest";
import { call, startTidemark, type Tidemark } from "../support/tidemark.ts";

const instant = (day: number, ms = 0) => new Date(Date.UTC(2020, 0, day) + ms).toISOString();

/** The version numbers of each record at several instants, from one query. */
async function versionsAt(t: Tidemark, instants: string[]) {
  const fields = instants.map((at, index) => `at${index}: asOf(at: "${at}") { version }`);
  const { subsidies } = await t.query(`{ subsidies(first: 2) { nodes { id ${fields.join(" ")} } } }`);
  return Object.fromEntries(
    subsidies.nodes.map((node) => [node.id, instants.map((_, index) => node[`at${index}`]?.version ?? null)]),
  );
}

test("instants of several records that are asked at once each get their own version", async () => {
  const t = await startTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
  const days = Array.from({ length: 20 }, (_, n) => n + 1);
  for (const day of days) {
    const calls = [call("daily", { issuer: `${day}` }), call("slow", { issuer: `${Math.ceil(day / 5)}` })];
    await t.import(calls, { observedAt: instant(day) });
  }
  const instants = days.flatMap((day) => [instant(day, -1), instant(day)]);
  const reached = days.flatMap((day) => [day - 1, day]);
  expect(await versionsAt(t, instants)).toEqual({
    "test:daily": reached.map((day) => day || null),
    "test:slow": reached.map((day) => Math.ceil(day / 5) || null),
  });
});

test("a large version counts once towards what a request may read, at however many instants", async () => {
  const t = await startTidemark();
  await t.import([call("a", { descriptions: { en: "x".repeat(900_000) } })], { observedAt: instant(1) });
  await t.import([call("a")], { observedAt: instant(100) });
  const instants = Array.from({ length: 80 }, (_, n) => instant(n + 1));
  expect(await versionsAt(t, instants)).toEqual({ "test:a": instants.map(() => 1) });
});
