import { afterAll, beforeAll } from "vitest";
import { importListing } from "../../src/ingest/import.ts";
import { builtInSources } from "../../src/ingest/sources/index.ts";
import { listingOf } from "../../src/ingest/sources/stored.ts";
import { type OpenTestDatabase, openTestDatabase } from "../support/database.ts";

/** One database for a test file. Tests keep apart by the source id that `fresh` gives them. */
export function useCatalogue() {
  let database: OpenTestDatabase;
  let sources = 0;
  beforeAll(async () => {
    database = await openTestDatabase();
  });
  afterAll(() => database.close());

  return function fresh(name: string) {
    const { db } = database;
    const source = builtInSources[name];
    const id = `s${++sources}`;
    return {
      db,
      id,
      source,
      env: database.env,
      async save(...replies: unknown[]) {
        const rows = replies.flatMap((reply) => source.read(reply, "reply").rows);
        return importListing(db, await listingOf(db, id, source, rows), { source: id, subject: source.subject });
      },
      /** Documents by key, with the status that the source declared, which does not depend on today's date. */
      async records(): Promise<Record<string, any>> {
        const rows = await db.query<any>(
          `SELECT tidemark.document(r) AS document, declared_status FROM tidemark.${source.subject} r WHERE source = $1`,
          [id],
        );
        const documents = rows.map(({ document: { provenance: _, ...document }, declared_status }) =>
          JSON.parse(JSON.stringify({ ...document, status: declared_status }).replaceAll(`"${id}:`, '"')),
        );
        return Object.fromEntries(documents.map((document) => [document.id, document]));
      },
      state: async () => (await db.query<any>("SELECT * FROM tidemark.source WHERE id = $1", [id]))[0],
    };
  };
}
