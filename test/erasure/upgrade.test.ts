import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { newDatabase, sessionOn } from "../operation/setup.ts";
import { root } from "../support/cli.ts";
import { hasPostgres } from "../support/postgres.ts";

// Invented: a row whose column `pin` was served in its first version, and ignored for its second.
const STORED = `SET LOCAL tidemark.cause = 'sql'; SET LOCAL tidemark.publishing = on;
  INSERT INTO tidemark.subject VALUES ('public.users', true);
  INSERT INTO tidemark.tracking (id, subject, table_name, columns, numbered_in, search_path)
  VALUES (1, 'public.users', 'public.users', '[{"field": "pin", "name": "pin", "role": "ignored"}]', '', '');
  INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at, xact, cause, size, document)
  SELECT 'public.users:1', version, 'public.users', now(), now(), now(), now(), '0', 'sql', 1, document::jsonb
  FROM (VALUES (1, '{"id": 1, "pin": "1234"}'), (2, '{"id": 1}')) stored (version, document);
  INSERT INTO tidemark.event (seq, occurred_at, published_at, version, record_id, nonce, subject, cause, categories, tags, changes)
  VALUES (2, now(), now(), 2, 'public.users:1', '', 'public.users', 'sql', '{}', '{}', '[{"field": "pin", "before": "1234", "after": null}]');
  INSERT INTO tidemark.span SELECT version, nullif(version + 1, 3), version, 1, record_id, subject, 'hash' FROM tidemark.version`;

test.skipIf(!hasPostgres)("an upgrade hides the past of columns that were ignored before it", async () => {
  const session = await sessionOn(await newDatabase());
  const folder = `${root}prisma/migrations`;
  await session.query("CREATE SCHEMA tidemark");
  for (const name of readdirSync(folder)
    .filter((entry) => /^\d/.test(entry) && entry <= "0012_erasure")
    .sort()) {
    if (name === "0012_erasure") await session.query(STORED);
    await session.query(readFileSync(`${folder}/${name}/migration.sql`, "utf8"));
  }
  const { rows } = await session.query(`SELECT document, hidden, content_hash, changes FROM tidemark.version
    LEFT JOIN tidemark.span USING (record_id, version) LEFT JOIN tidemark.event USING (record_id, version) ORDER BY version`);
  expect(rows).toEqual([
    { document: { id: 1 }, hidden: { pin: "1234" }, content_hash: "redacted", changes: null },
    { document: { id: 1 }, hidden: null, content_hash: "hash", changes: [] },
  ]);
});
