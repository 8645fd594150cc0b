import { expect, test } from "vitest";
import { pull } from "../../src/ingest/pull.ts";
import { baseUrlOf } from "../../src/ingest/sources/load.ts";
import { useCatalogue } from "../sources/catalogue.ts";
import { euPage } from "../sources/services.ts";
import { euRow, release, upstream } from "../sources/upstream.ts";

const fresh = useCatalogue();

const tender = (date: string, endDate: string) => ({
  releases: [release("ocds-x-1", date, { tender: { id: "T-1", title: "Paving", tenderPeriod: { endDate } } })],
});

test("edits do not change how a source's later releases are read", async () => {
  const { db, id, save, records } = fresh("ocds");
  const first = tender("2026-09-01T10:00:00Z", "2090-01-01T12:00:00Z");
  await save(first);
  await db.query(`UPDATE tidemark.notice SET published_at = '2026-12-01', "references" = '{mine}' WHERE source = $1`, [
    id,
  ]);
  for (const _ of ["from history", "from edited_record"]) {
    expect(await save(first)).toMatchObject({ updated: 0, edits: { kept: 2, replaced: 0 } });
  }
  await save(tender("2026-09-02T10:00:00Z", "2090-02-01T12:00:00Z"));
  expect((await records())["ocds-x-1"].application_window).toEqual({ closes_at: "2090-02-01T12:00:00.000Z" });
});

test("a pull keeps edits unless it overwrites", async () => {
  const { db, id, source } = fresh("eu");
  const { url } = await upstream((asked) => euPage([euRow("T-1")], asked));
  const pulled = async (overwrite = false) =>
    (await pull(db, source, { source: id, baseUrl: baseUrlOf(source, url), overwrite })).report;
  await pulled();
  await db.query("UPDATE tidemark.subsidy SET issuer = 'Mine' WHERE source = $1", [id]);
  expect(await pulled()).toMatchObject({ updated: 0, edits: { kept: 1 } });
  expect(await pulled(true)).toMatchObject({ updated: 1, edits: { replaced: 1 } });
});
