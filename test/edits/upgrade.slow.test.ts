import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { newDatabase, sessionOn } from "../operation/setup.ts";
import { root } from "../support/cli.ts";
import { hasPostgres } from "../support/postgres.ts";

const as = (cause: string, statement: string) => `SET LOCAL tidemark.cause = '${cause}'; ${statement}`;

// Invented. An editor cancels `a` and renames `b`, whose source declared it closed once its deadline had, and reopens `c`.
const WRITES = [
  as(
    "import",
    `INSERT INTO tidemark.subsidy (id, titles, status, declared_status, application_window, listed_hash) VALUES
      ('s:a', '{"en": "A"}', 'announced', 'announced', '{}', 'hash'),
      ('s:b', '{"en": "B"}', 'closed', 'closed', '{"closes_at": "2020-01-01T00:00:00.000Z"}', 'hash'),
      ('s:c', '{"en": "C"}', 'closed', 'closed', '{"closes_at": "2020-01-01T00:00:00.000Z"}', 'hash')`,
  ),
  `UPDATE tidemark.subsidy SET status = 'open', application_window = '{"closes_at": "2090-01-01T00:00:00.000Z"}' WHERE id = 's:c'`,
  "UPDATE tidemark.subsidy SET status = 'cancelled' WHERE id = 's:a'",
  `UPDATE tidemark.subsidy SET titles = '{"en": "Mine"}' WHERE id = 's:b'`,
];

test.skipIf(!hasPostgres)("an upgrade finds what the source said of records that SQL edited before it", async () => {
  const session = await sessionOn(await newDatabase());
  const folder = `${root}prisma/migrations`;
  await session.query("CREATE SCHEMA tidemark");
  for (const name of readdirSync(folder)
    .filter((entry) => /^\d/.test(entry))
    .sort()) {
    if (name === "0010_actors") for (const write of WRITES) await session.query(write);
    await session.query(readFileSync(`${folder}/${name}/migration.sql`, "utf8"));
  }
  const { rows } =
    await session.query(`SELECT id, e.record_id IS NOT NULL AS "hasStatus", listed_status, document -> 'titles' AS titles
    FROM tidemark.subsidy LEFT JOIN tidemark.edited_record e ON record_id = id, tidemark.last_imported(id) ORDER BY id`);
  expect(rows).toEqual([
    { id: "s:a", hasStatus: true, listed_status: "announced", titles: { en: "A" } },
    { id: "s:b", hasStatus: false, listed_status: null, titles: { en: "B" } },
    { id: "s:c", hasStatus: true, listed_status: "closed", titles: { en: "C" } },
  ]);
});
