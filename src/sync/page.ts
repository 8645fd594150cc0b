import { onlyRow, Parameters } from "../db/sql.ts";
import { resyncRequired } from "../feed/position.ts";
import { hiddenSources, type Sight } from "../feed/view.ts";
import { cutPage, DEFAULT_PAGE_SIZE, lookupFor } from "../history/page-size.ts";
import { filled, type Shortcut } from "../history/shortcut.ts";
import { type Tombstone, tombstoneOf, type Version } from "../history/version.ts";
import { type Status, sourceOf } from "../records/document.ts";
import { entriesSql, type Stretch } from "./entries-sql.ts";
import type { Pass } from "./pass.ts";

export interface SyncPage {
  nodes: (Version | Tombstone)[];
  /** Where each entry stands in the pass. */
  seqs: number[];
  hasNextPage: boolean;
}

const stretchOf = (sight: Sight, pass: Pass): Stretch => ({
  ...pass,
  pinned: pass.pinned.seq,
  hiddenSources: hiddenSources(sight),
});

/** Runs an aggregate over a stretch's entries, and checks in the same snapshot that none was pruned. */
async function overEntries<Result>(sight: Sight, stretch: Stretch, aggregate: string, limit?: number): Promise<Result> {
  const takesAll = stretch.since === null && !stretch.hiddenSources.length && !Object.keys(stretch.filter).length;
  // It also passes the spans that ended since the pass began, some fifty in the time of one entry.
  const items = takesAll && limit ? limit + (sight.view.head.seq - stretch.pinned) / 50 : Number.POSITIVE_INFINITY;
  const lookup = lookupFor(sight.view.db, items);
  const parameters = new Parameters();
  const text = `SELECT (SELECT base_seq FROM tidemark.feed) AS base, ${aggregate} AS result
    FROM (${entriesSql(stretch, parameters, limit)}) entry`;
  const { base, result } = await onlyRow(lookup<{ base: number; result: Result }>(text, parameters.values));
  if (base > (stretch.since ?? stretch.pinned)) throw resyncRequired("This cursor is older than the retained events.");
  return result;
}

function tombstoneFor(at: Version): Tombstone {
  const { recordId, version } = at;
  return tombstoneOf(at) ?? { recordId, version, removal: "left_filter", currentStatus: at.document.status as Status };
}

export async function readSyncPage(sight: Sight, pass: Pass, size: number, shortcut: Shortcut): Promise<SyncPage> {
  const found = await overEntries<[number, string, number, number, boolean][] | null>(
    sight,
    stretchOf(sight, pass),
    "json_agg(json_build_array(seq, record_id, version, size, served))",
    size + 1,
  );
  const hidden = hiddenSources(sight);
  const keys = (found ?? []).map(([seq, recordId, version, size, served]) => {
    const isHidden = !served && hidden.includes(sourceOf(pass.subject, recordId));
    return { seq, recordId, version, size: isHidden ? 0 : size, served, isHidden };
  });
  const { rows, hasMore } = cutPage(keys, size);
  const load = (wanted: typeof rows, options: { remember: boolean }) =>
    filled<(typeof rows)[number], Version | Tombstone>(
      wanted,
      ({ recordId, isHidden }) => (isHidden ? { recordId, version: 0, removal: "source_disabled" } : undefined),
      async (missing) =>
        (await sight.view.versions.getMany(missing, options)).map((at, index) =>
          missing[index]?.served ? at : tombstoneFor(at),
        ),
    );
  // Large pages are those of a full copy, which would flush the cache to no purpose.
  const nodes = await (size > DEFAULT_PAGE_SIZE
    ? load(rows, { remember: false })
    : shortcut(rows, ({ seq, served }) => (served ? seq : undefined), load));
  return { nodes, seqs: rows.map(({ seq }) => seq), hasNextPage: hasMore };
}

export const countEntries = (sight: Sight, pass: Pass) =>
  overEntries<number>(sight, stretchOf(sight, pass), "count(*)");

/** What a correct copy hashes to once the pass is applied. */
export const digestOf = (sight: Sight, pass: Pass) =>
  overEntries<string>(
    sight,
    { ...stretchOf(sight, pass), since: null, after: 0 },
    `encode(sha256(convert_to(coalesce(
       string_agg(record_id || E'\\t' || content_hash || E'\\n', '' ORDER BY record_id), ''), 'UTF8')), 'hex')`,
  );
