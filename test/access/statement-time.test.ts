import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { hasPgBouncer, startPgBouncer } from "../support/pgbouncer.ts";
import { hasPostgres } from "../support/postgres.ts";
import { call, eventually, startTidemark } from "../support/tidemark.ts";

const WAITING = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

async function holdsOn(pooled: boolean) {
  const direct = await startTidemark();
  await direct.import([call("1")]);
  const pooler = pooled ? await startPgBouncer(direct.env.DATABASE_URL, 10) : undefined;
  if (pooler) onTestFinished(pooler.stop);
  const DATABASE_URL = pooler?.url ?? direct.env.DATABASE_URL;
  const t = await startTidemark({ env: { DATABASE_URL, TIDEMARK_STATEMENT_TIMEOUT: "1s" } });
  const blocker = await direct.session();
  const query = "{ sources { recordCount } }";

  await blocker.query("BEGIN; LOCK tidemark.subsidy");
  expect(await t.failure(query)).toMatchObject({
    code: "UNAVAILABLE",
    message: expect.stringContaining("statement time"),
  });
  expect(await direct.db.query(WAITING)).toEqual([]);
  const importing = t.admin.query(
    `mutation ($r: [JSON!]!) { importRecords(source: "test", records: $r) { created } }`,
    { r: [call("2")] },
  );
  await eventually(async () => expect(await direct.db.query(WAITING)).not.toEqual([]));
  await sleep(1_500);
  await blocker.query("COMMIT");
  expect(await importing).toEqual({ importRecords: { created: 1 } });
  expect(await t.query(query)).toEqual({ sources: [{ recordCount: 2 }] });
}

test.skipIf(!hasPostgres)("Postgres cancels a read that runs too long, and lets an import run", () => holdsOn(false));

test.skipIf(!hasPostgres || !hasPgBouncer)("and so it does behind PgBouncer", () => holdsOn(true));

test.skipIf(!hasPostgres)("a digest may take longer than a statement", async () => {
  const t = await startTidemark({ env: { TIDEMARK_STATEMENT_TIMEOUT: "1s" } });
  await t.import([call("1")]);
  const query = t.db.lookup.bind(t.db);
  let slowed = 0;
  t.db.lookup = (text, ...rest) =>
    query(text.includes("sha256") && ++slowed ? `SELECT slow.* FROM (${text}) slow, pg_sleep(1.5)` : text, ...rest);
  expect((await t.query(`{ sync(subject: "subsidy") { digest } }`)).sync.digest).toHaveLength(64);
  expect(slowed).toBe(1);
});

test.skipIf(!hasPostgres)("the fields of sources have the same time limit", async () => {
  const t = await startTidemark({ env: { TIDEMARK_STATEMENT_TIMEOUT: "1s" } });
  await t.import([call("1")]);
  // Holds up Prisma's reads of sources and no other, as a silent link would.
  await t.db.query(`ALTER TABLE tidemark.source RENAME last_error TO hidden;
    ALTER TABLE tidemark.source RENAME TO stored_source;
    CREATE FUNCTION public.slow() RETURNS text STABLE LANGUAGE sql AS 'SELECT pg_sleep(600)::text';
    CREATE VIEW tidemark.source AS SELECT *, xmin, public.slow() AS last_error FROM tidemark.stored_source`);
  for (const query of ["{ sources { lastError } }", `{ subsidy(id: "test:1") { source { lastError } } }`]) {
    expect(await t.failure(query)).toMatchObject({
      code: "UNAVAILABLE",
      message: expect.stringContaining("statement time"),
    });
  }
});
