import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { root } from "../support/cli.ts";
import { startTidemark } from "../support/tidemark.ts";

const FOLDER = `${root}prisma/migrations`;
const PRIZE = `CALL tidemark.create_table('prize');
  ALTER TABLE tidemark.prize ADD jury text, ADD terms jsonb NOT NULL DEFAULT '{}', ADD related_ids text[] NOT NULL DEFAULT '{}';
  CALL tidemark.install_subject('prize', '{"jury": "string", "terms": {"note": "any"}, "related_ids": ["string"]}')`;

/** Builds the schema again, and runs `between` on it as the first release left it. */
function rebuild(between: string): string {
  const migrations = readdirSync(FOLDER)
    .filter((name) => /^\d{4}_/.test(name))
    .sort()
    .map((name) => readFileSync(`${FOLDER}/${name}/migration.sql`, "utf8"));
  return ["DROP SCHEMA tidemark CASCADE; CREATE SCHEMA tidemark", ...migrations.toSpliced(6, 0, between)].join(";\n");
}

test("a column that a user named `extra` under the first release keeps its values, and is still not served", async () => {
  const { db, server } = await startTidemark();
  await server.node.stop();
  await db.query(
    rebuild(`ALTER TABLE tidemark.subsidy ADD extra text;
      INSERT INTO tidemark.subsidy (id, titles, extra) VALUES ('mine:a', '{"en": "A"}', 'private'); SET CONSTRAINTS ALL IMMEDIATE`),
  );
  expect(await db.query("SELECT own_extra, tidemark.document(r) ? 'extra' AS served FROM tidemark.subsidy r")).toEqual([
    { own_extra: "private", served: false },
  ]);
});

test.each([
  ["now", PRIZE],
  ["under the first release", rebuild(PRIZE)],
])("a subject that a user added %s is spelt and dated like the others", async (_, setUp) => {
  const { db, server } = await startTidemark();
  await server.node.stop();
  await db.query(setUp);
  await db.transaction((tx) =>
    tx.query(`SET LOCAL tidemark.valid_from = '2020-01-01Z';
      INSERT INTO tidemark.prize (id, titles, jury, terms, related_ids, application_window)
      VALUES ('mine:a ', '{"en": "A"}', ' J', '{"note": [" n "]}', '{b}', '{"opens_at": "2020-02-01", "deadlines": ["2020-03-01"]}')`),
  );
  await db.query("DELETE FROM tidemark.prize");
  const versions = await db.query<any>("SELECT * FROM tidemark.version ORDER BY version");
  expect(versions[0].document).toMatchObject({
    id: "mine:a",
    jury: "J",
    terms: { note: ["n"] },
    related_ids: ["mine:b"],
  });
  expect(versions.slice(0, -1).map(({ valid_from, cause, document }) => [valid_from, cause, document.status])).toEqual([
    ["2020-01-01T00:00:00.000Z", "sql", "announced"],
    ["2020-02-01T00:00:00.000Z", "date_passed", "open"],
    ["2020-03-01T23:59:59.000Z", "date_passed", "closed"],
  ]);
});
