import type { Database } from "../db/database.ts";
import { invalid, messageOf } from "../errors.ts";
import type { JsonObject } from "../records/document.ts";
import { cleanText } from "../records/fields.ts";
import { checkSourceId } from "../records/normalise.ts";
import { addMs, type Instant, instantAt, later } from "../records/time.ts";
import { emptyReport, importListing } from "./import.ts";
import type { ImportReport } from "./listing.ts";
import { type Fetched, fetchRows } from "./sources/fetch-loop.ts";
import { addressOf, type RequestSettings } from "./sources/request.ts";
import { DAY_MS, type Source } from "./sources/source.ts";
import { listingOf } from "./sources/stored.ts";

export interface PullOptions extends RequestSettings {
  /** The id that the records are stored under. */
  source: string;
  baseUrl: URL;
  /** Where an incremental source starts, instead of where it left off. */
  since?: Instant;
  graceMs?: number;
  allowMassRemoval?: boolean;
  dryRun?: boolean;
}

export interface PullResult {
  report: ImportReport;
  /** What was missing or skipped. The rest was imported. */
  warnings: string[];
}

interface PullState {
  address: string;
  /** Everything up to here has been read whole. */
  readUntil?: Instant;
  notes: JsonObject;
}

/** The period of a first pull, and the most that is held in memory and imported at once. */
const PERIOD_MS = 7 * DAY_MS;
const MAX_ERROR_LENGTH = 2_000;

function* periods(since: Instant, now: Instant) {
  for (let from = since, until = ""; until < now; from = until) {
    until = addMs(from, PERIOD_MS) < now ? addMs(from, PERIOD_MS) : now;
    yield { since: from, until };
  }
}

async function readState(db: Database, { source, baseUrl }: PullOptions): Promise<PullState> {
  const [stored] = await db.query<{ pull_state: PullState | null }>(
    "SELECT pull_state FROM tidemark.source WHERE id = $1",
    [source],
  );
  const address = addressOf(baseUrl);
  return stored?.pull_state?.address === address ? stored.pull_state : { address, notes: {} };
}

async function saveState(db: Database, { source, dryRun }: PullOptions, state: PullState): Promise<void> {
  if (dryRun) return;
  await db.query("UPDATE tidemark.source SET pull_state = $2 WHERE id = $1", [source, JSON.stringify(state)]);
}

const incrementalAt = ({ incremental }: Source, baseUrl: URL) =>
  incremental?.supports?.(baseUrl) === false ? undefined : incremental;

async function importFetched(
  db: Database,
  source: Source,
  fetched: Fetched,
  options: PullOptions,
): Promise<PullResult> {
  const { source: id, dryRun, allowMassRemoval, graceMs = source.graceMs } = options;
  const complete = !source.incremental && fetched.counted && fetched.shortfalls.length === 0;
  const skipped: string[] = [];
  const report = await importListing(db, await listingOf(db, id, source, fetched.rows), {
    source: id,
    subject: source.subject,
    dryRun,
    ...(complete && { complete, graceMs, allowMassRemoval }),
    // Nobody can mend a record upstream, and it must not hold up the others.
    skipInvalid: true,
    onSkipped: (problem) => skipped.push(problem),
  });
  if (skipped.length && report.created + report.updated + report.unchanged + report.restored === 0) {
    throw invalid(`No record could be read, so the source may have changed its format. ${skipped[0]}`);
  }
  return { report, warnings: [...fetched.warnings, ...skipped.map((problem) => `Skipped: ${problem}`)] };
}

async function run(db: Database, source: Source, options: PullOptions): Promise<PullResult> {
  const { baseUrl } = options;
  const state = await readState(db, options);
  const now = instantAt(Date.now());
  const incremental = incrementalAt(source, baseUrl);
  const resumeAt = state.readUntil ? addMs(state.readUntil, -(incremental?.overlapMs ?? 0)) : addMs(now, -PERIOD_MS);
  const since = options.since ?? resumeAt;
  // An early `since` moves the mark back, so that the next pull finishes what this one does not.
  if (!state.readUntil || (options.since && since < state.readUntil)) state.readUntil = since;
  await saveState(db, options, state);
  const total: PullResult = { report: emptyReport(), warnings: [] };

  for (const period of incremental ? periods(since, now) : [{ since, until: now }]) {
    if (incremental) options.onProgress?.(`reading from ${period.since} to ${period.until}`);
    const fetched = await fetchRows(source, { baseUrl, state: state.notes, ...period }, options);
    const { report, warnings } = await importFetched(db, source, fetched, options);
    for (const count of Object.keys(report) as (keyof ImportReport)[]) total.report[count] += report[count];

    const shortfall = [...new Set(fetched.shortfalls)].join("; ");
    const remedy = incremental ? "The next pull reads this period again." : "Nothing was removed.";
    if (shortfall) total.warnings.push(`The listing is incomplete: ${shortfall}. ${remedy}`);
    total.warnings = total.warnings.concat(warnings);
    // Never past a gap, whether a short read or a late `since` left it.
    if (!shortfall && period.since <= state.readUntil) state.readUntil = later(period.until, state.readUntil);
    await saveState(db, options, state);
  }
  return total;
}

const noteError = (db: Database, id: string, message: string) =>
  db.query("UPDATE tidemark.source SET last_error = $2, last_error_at = now() WHERE id = $1", [
    id,
    cleanText(message.slice(0, MAX_ERROR_LENGTH)),
  ]);

export function checkPull(source: Source, { source: id, baseUrl, since }: PullOptions): void {
  checkSourceId(id);
  if (!since) return;
  if (since > instantAt(Date.now())) throw invalid(`--since is in the future: ${since}.`);
  if (!incrementalAt(source, baseUrl)) {
    throw invalid(`${addressOf(baseUrl)} is always read whole, so leave out --since.`);
  }
}

/** Fetches a source and imports it. No transaction is open while it waits for the network. */
export async function pull(db: Database, source: Source, options: PullOptions): Promise<PullResult> {
  checkPull(source, options);
  const { source: id, dryRun, signal } = options;
  if (dryRun) return run(db, source, options);
  // Creates the source, so that even a first failure is stored, and refuses a disabled one before any request.
  await db.query("SELECT tidemark.admit($1, $2)", [id, source.subject]);
  try {
    const result = await run(db, source, options);
    if (result.warnings.length) await noteError(db, id, result.warnings.slice(0, 5).join("\n"));
    await db.query("UPDATE tidemark.source SET last_pull_at = now() WHERE id = $1", [id]);
    return result;
  } catch (error) {
    // If the database is what failed, the first error is the one to report.
    if (!signal?.aborted) await noteError(db, id, messageOf(error)).catch(() => {});
    throw error;
  }
}
