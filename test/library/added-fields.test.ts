import { resolveArrayConnection } from "@pothos/plugin-relay";
import { expect, test } from "vitest";
import { type Extend, findRecord } from "../../src/server/index.ts";
import { keyOn } from "../access/callers.ts";
import { hasPostgres } from "../support/postgres.ts";
import { call, eventually, startTidemark } from "../support/tidemark.ts";

async function start() {
  const writes: string[] = [];
  const extend: Extend = (builder, { Subsidy, LiveRecord, Funding }) => {
    builder.interfaceField(LiveRecord, "key", (t) => t.string({ resolve: ({ id }) => id.slice(5) }));
    builder.objectField(Funding, "half", (t) => t.float({ resolve: ({ amount_max }) => (amount_max ?? 0) / 2 }));
    builder.mutationField("touch", (t) =>
      t.field({
        type: [Subsidy],
        feature: "none",
        async resolve(_root, _args, context) {
          writes.push("touch");
          return Promise.all(["test:1", "test:2"].map((id) => findRecord(context, "Subsidy", id)));
        },
      }),
    );
    builder.subscriptionField("pairs", (t) =>
      t.field({
        type: [Subsidy],
        feature: "change_feed",
        async *subscribe() {
          yield* [1, 2, 3, 4, 5];
        },
        resolve: (_, _args, context) =>
          Promise.all(["test:1", "test:2"].map((id) => findRecord(context, "Subsidy", id))),
      }),
    );
    builder.queryFields((t) => ({
      some: t.field({
        type: [Subsidy],
        feature: "none",
        args: { limit: t.arg.int() },
        listSize: ({ limit }) => Number(limit),
        resolve: () => [],
      }),
      numbers: t.connection({
        type: "Int",
        feature: "none",
        resolve: (_root, args) => resolveArrayConnection({ args }, [1, 2, 3]),
      }),
      waits: t.int({
        feature: "none",
        resolve: async (_root, _args, { db }) => (await db.query("SELECT pg_advisory_xact_lock_shared(7)")).length,
      }),
    }));
  };
  const t = await startTidemark({ extend });
  await t.import([call("1", { funding: { amount_max: 8 } }), call("2")]);
  return { t, writes };
}

test("interfaces and nested types take fields", async () => {
  const { t } = await start();
  expect(await t.query(`{ subsidy(id: "test:1") { key funding { half } } }`)).toEqual({
    subsidy: { key: "1", funding: { half: 4 } },
  });
});

test("a mutation is refused for its quota before it writes, never after", async () => {
  const { t, writes } = await start();
  const caller = await keyOn(t, { quota: 2n });
  const answers = await Promise.all([1, 2, 3].map(() => caller.post("mutation { touch { id } }")));
  expect((await caller.failure("mutation { touch { id } }")).code).toBe("QUOTA_EXCEEDED");
  expect(writes.length).toBeGreaterThan(0);
  expect(answers.filter(({ data }) => data)).toHaveLength(writes.length);
});

test("the records inside an added subscription's results count towards the quota", async () => {
  const { t } = await start();
  const { results, errors } = (await keyOn(t, { quota: 6n })).overSocket("subscription { pairs { id } }");
  await eventually(() => expect(errors).toMatchObject([{ extensions: { code: "QUOTA_EXCEEDED" } }]));
  expect(results).toHaveLength(2);
});

test.each([
  [
    "some(limit: -2000000000) { id } subsidies(first: 1000) { nodes { versions(first: 1000) { nodes { id } } } }",
    "TOO_COMPLEX",
  ],
  ["numbers(first: -1) { edges { node } }", "INVALID_PARAMETER"],
  [`numbers(after: "zzz") { edges { node } }`, "INVALID_PARAMETER"],
])("%s is refused as %s", async (fields, code) => {
  const { t } = await start();
  expect((await t.failure(`{ ${fields} }`)).code).toBe(code);
});

test.skipIf(!hasPostgres)("an added field's statements keep to their caller's share of connections", async () => {
  const { t } = await start();
  const [free, pro, locker] = [await keyOn(t, "free"), await keyOn(t, "pro"), await t.session()];
  const waiting = async () =>
    (await locker.query("SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = 7 AND NOT granted")).rowCount;
  await locker.query("SELECT pg_advisory_lock(7)");
  const slow = free.query(`{ ${Array.from({ length: 15 }, (_, n) => `a${n}: waits`)} }`);
  await eventually(async () => expect(await waiting()).toBeGreaterThan(0));
  expect(await pro.query(`{ subsidies(q: "call") { totalCount } }`)).toEqual({ subsidies: { totalCount: 2 } });
  expect(await waiting()).toBe(1);
  await locker.query("SELECT pg_advisory_unlock(7)");
  expect((await slow).a14).toBe(1);
});
