// From a row that a statement has read to its version, for the fields that tell of its history.
import type { MaybePromise } from "../../cache/items.ts";
import { Parameters } from "../../db/sql.ts";
import { TidemarkError } from "../../errors.ts";
import type { Version } from "../../history/version.ts";
import { type Instant, readInstant } from "../../records/time.ts";
import type { TrackedTable } from "../../tables/model.ts";
import type { VersionCell } from "../../tables/source.ts";
import type { Context } from "../context.ts";
import { canSeeTable, rowAccessOf } from "./access.ts";
import type { Catalog } from "./catalog.ts";
import { batched, checkPast, checkTracked } from "./read.ts";

/** Each finds a version for the JSON object `wanted`. */
const SEARCHES = {
  past: "tidemark.row_at(wanted ->> 'id', (wanted ->> 'at')::timestamptz)",
  // A waiting write that changed nothing makes no version.
  written: `(SELECT * FROM tidemark.version WHERE record_id = (wanted ->> 'id') COLLATE "C"
    AND (version <= (wanted ->> 'stored')::int OR wanted -> 'waiting' ? xact::text) ORDER BY version DESC LIMIT 1)`,
};

const findVersion = (context: Context, table: TrackedTable, search: keyof typeof SEARCHES, wanted: object) =>
  batched(context, search + table.subject, wanted, async (all) => {
    if (search === "written") await context.readStates.fresh();
    const parameters = new Parameters();
    const { version } = rowAccessOf(context).ownVersion(table, "v", parameters);
    const rows = await context.readState.db.lookup<{ version: number | null; size: number | null }>(
      `SELECT ${version} AS version, v.size FROM jsonb_array_elements(${parameters.add(JSON.stringify(all))}) wanted
       LEFT JOIN LATERAL ${SEARCHES[search]} v ON v.removal IS NULL`,
      parameters.values,
    );
    return rows.map(({ version, size }): VersionCell => [version, size]);
  });

const load = ({ budget, readState }: Context, recordId: string, [version, size]: VersionCell) =>
  version === null ? null : budget.load(() => readState.versions.get({ recordId, version }), size ?? 0);

/** The version that a row had when its statement ran, whatever has been written since. */
export async function versionOfRow(
  context: Context,
  table: TrackedTable,
  id: string,
  cell: VersionCell,
): Promise<Version> {
  const [, , stored, waiting] = cell;
  const found = waiting?.length ? await findVersion(context, table, "written", { id, stored, waiting }) : cell;
  const version = await load(context, id, found);
  if (version) return version;
  throw new TidemarkError(
    "UNAVAILABLE",
    `${id} has no version yet. Try again, or select only its columns and relations.`,
  );
}

/** A past row's id differs from the present one's, so that client caches keep them apart. */
export const rowId = (recordId: string, at: Instant | undefined) => (at ? `at/${at}/${recordId}` : recordId);

export const PAST_ROW_ID = /^at\/([^/]+)\/(.+)$/s;

/** A row as `tables(at:)` gave it, by the two parts of its id. */
export function findPastRow(
  catalog: Catalog,
  context: Context,
  at: string,
  id: string,
): MaybePromise<(Version & { at: Instant }) | null> {
  if (readInstant(at) !== at) return null;
  return catalog.read(context.readState.sharedDb, async ({ tables }) => {
    const table = [...tables.values()].find(({ subject }) => id.startsWith(`${subject}:`));
    if (!table || !canSeeTable(context, table)) return null;
    await checkPast(context, at);
    checkTracked(table, at);
    const version = await load(context, id, await findVersion(context, table, "past", { id, at }));
    return version && Object.assign(Object.create(version), { at });
  });
}
