import { expect, test } from "vitest";
import { digestOf } from "../../src/client/digest.ts";
import { seeded } from "../chaos/random.ts";
import { copyFor, DOC, doc, startTenants } from "./tenants.ts";

const ROWS = 2_500;

const ASSIGNED = `SELECT
  (SELECT json_agg((record_id, written_version, move, version, created_at) ORDER BY record_id, written_version, move) FROM tidemark.tenant_version) AS versions,
  (SELECT json_agg((record_id, seq, move, version, until_seq) ORDER BY record_id, seq, move) FROM tidemark.tenant_span) AS spans`;

test("a rule that is set while rows change hands assigns history as one that is set afterwards", async () => {
  const filled = `${DOC}; INSERT INTO doc SELECT n, 'tenant ' || n % 3, '', 0 FROM generate_series(1, ${ROWS}) n`;
  const t = await startTenants(filled, [{ table: "doc", public: true }]);
  let isWriting = true;
  async function write(actor: string) {
    const { below } = seeded(4, actor);
    while (isWriting) {
      // A few rows from each batch, so that each is written often.
      const id = 1 + below(25) * 100;
      const tenant = `tenant ${below(3)}`;
      await (below(5) === 0
        ? t.db.query("DELETE FROM doc WHERE id = $1", [id])
        : t.db.query(
            "INSERT INTO doc VALUES ($1, $2, '', 0) ON CONFLICT (id) DO UPDATE SET tenant_id = $2, stars = doc.stars + 1",
            [id, tenant],
          ));
    }
  }
  const writers = Promise.all([write("one"), write("other")]);
  const copy = copyFor(t.as("tenant 1"), { first: 500 });
  try {
    await t.track(doc);
    await copy.pass();
  } finally {
    isWriting = false;
    await writers;
  }
  const rows = await t.sql(
    "SELECT 'public.doc:' || id AS id, to_json(doc) AS document FROM doc WHERE tenant_id = 'tenant 1'",
  );
  expect((await copy.pass()).digest).toBe(await digestOf("public.doc", rows));
  expect(copy.rows).toEqual(new Map(rows.map(({ id, document }) => [id, document])));

  const meanwhile = await t.sql(ASSIGNED);
  expect(meanwhile[0].versions.length).toBeGreaterThan(ROWS);
  await t.track({ ...doc, access: { tenant_id: "claims.org" } });
  expect(await t.sql(ASSIGNED)).toEqual(meanwhile);
});
