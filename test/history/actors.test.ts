import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, expect, test } from "vitest";
import { hasPostgres } from "../support/postgres.ts";
import { call, openTidemark, type Tidemark } from "../support/tidemark.ts";

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
});
afterAll(() => t.close());

const stored = (id: string) =>
  t.sql(
    `SELECT cause, actor, reason, tidemark.transaction_id(xact, recorded_at) AS transaction
     FROM tidemark.version WHERE record_id = $1 ORDER BY version`,
    [id],
  );
const insert = (id: string) => `INSERT INTO tidemark.subsidy (id, titles) VALUES ('${id}', '{"en": "A"}');`;

test("a version has its writer's actor and reason, and else the role", async () => {
  const [{ role }] = await t.sql("SELECT session_user AS role");
  const transaction = await t.db.transaction(async (tx) => {
    await tx.query(`SET LOCAL tidemark.actor = 'ada'; SET LOCAL tidemark.reason = '${"x".repeat(3_000)}'`);
    await tx.query(insert("hand:a"));
    return (await tx.query<{ id: string }>("SELECT tidemark.transaction_id() AS id"))[0]?.id;
  });
  await t.sql("DELETE FROM tidemark.subsidy WHERE id = 'hand:a'");
  expect(await stored("hand:a")).toEqual([
    { cause: "sql", actor: "ada", reason: "x".repeat(2_000), transaction },
    { cause: "sql", actor: role, reason: null, transaction: expect.stringMatching(/^\d{13}-\d+$/) },
  ]);
});

test.runIf(hasPostgres)("the role is the writer's, and not that of the triggers' owner", async () => {
  const role = `writer_${randomBytes(4).toString("hex")}`;
  const versions = await t.db.transaction(
    async (tx) => {
      await tx.query(`CREATE ROLE ${role}; GRANT USAGE ON SCHEMA tidemark TO ${role};
        GRANT ALL ON tidemark.subsidy TO ${role}; SET LOCAL ROLE ${role}; ${insert("hand:b")} RESET ROLE`);
      return tx.query("SELECT actor FROM tidemark.version WHERE record_id = 'hand:b'");
    },
    { dryRun: true },
  );
  expect(versions).toEqual([{ actor: role }]);
});

test("a date that passed is nobody's doing, whoever's write records it", async () => {
  await t.import([call("dated", { application_window: { closes_at: "2020-02-01" } })], {
    observedAt: "2020-01-01T00:00:00.000Z",
  });
  await t.sql("SET LOCAL tidemark.actor = 'ada'; UPDATE tidemark.subsidy SET issuer = 'x' WHERE id = 'test:dated'");
  expect((await stored("test:dated")).slice(1)).toMatchObject([
    { cause: "date_passed", actor: null, reason: null, transaction: null },
    { cause: "sql", actor: "ada" },
  ]);
});
