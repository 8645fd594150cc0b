import { request } from "../../src/client/index.ts";
import { pruneEvents } from "../../src/feed/publish/prune.ts";
import { tick } from "../../src/ingest/clock.ts";
import { RemoveDocument, RestoreDocument, SwitchSourceDocument } from "../generated/graphql.ts";
import { ADMIN_KEY, call, startTidemark } from "../support/tidemark.ts";

export const calls = (count: number, fields: object = {}) =>
  Array.from({ length: count }, (_, index) => call(`${index}`, { status: "open", ...fields }));

const DOCUMENTS = "SELECT id, tidemark.document(subsidy) AS document FROM tidemark.subsidy subsidy";

/** A real server, with the writes that a client has to keep up with. */
export async function serveCatalogue() {
  const { url, db, sql, import: list } = await startTidemark();
  const admin = { url, key: ADMIN_KEY };
  return {
    ...admin,
    sql,
    list: (source: string, documents: object[]) => list(documents, { source }),
    remove: (id: string, duplicateOf?: string) => request(admin, RemoveDocument, { id, duplicateOf }),
    restore: (id: string) => request(admin, RestoreDocument, { id }),
    switchSource: (id: string, enabled: boolean) => request(admin, SwitchSourceDocument, { id, enabled }),
    tick: () => tick(db),
    /** The negative retention takes in events of this very millisecond. */
    pruneFeed: () => pruneEvents(db, -60_000),
    /** The subsidies that are served, by id, read from their table. */
    documents: async () => Object.fromEntries((await sql(DOCUMENTS)).map(({ id, document }) => [id, document])),
  };
}

export type Catalogue = Awaited<ReturnType<typeof serveCatalogue>>;
