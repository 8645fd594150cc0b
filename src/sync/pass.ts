import { databaseTime } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { checkBinding, hadRowsAt, otherRows } from "../feed/binding.ts";
import { type PublishedPosition, readFeedCursor, resyncRequired } from "../feed/position.ts";
import { seqAndRuleBefore, seqBefore, verifyPosition } from "../feed/read/locate.ts";
import { catchUpFor, parseWhere, type RowCondition } from "../feed/row-condition.ts";
import type { Visibility } from "../feed/state/read-state.ts";
import { argumentsHash, encodeCursor, invalidCursor, matchCursor, otherArguments } from "../paging/cursor.ts";
import { isCatalogueSubject } from "../records/document.ts";
import { codeOf, REGION_TREE } from "../records/facets.ts";
import type { RecordFilter } from "../records/filter.ts";
import { NUTS } from "../records/regions.ts";
import { addMs, type Instant } from "../records/time.ts";
import { type CatalogueSubset, checkSubset } from "./subset.ts";
import { checkWhole } from "./whole.ts";

export interface SyncArguments {
  subject: string;
  filter?: RecordFilter | null;
  where?: unknown;
  updatedSince?: Instant | null;
  after?: string | null;
}

/** One walk through what changed in (since, pinned], in order of change. */
export interface Pass extends CatalogueSubset {
  where?: RowCondition;
  /** Null for a first pass. */
  since: number | null;
  pinned: PublishedPosition;
  /** How far the walk has come. */
  after: number;
  isFirstPage: boolean;
  argumentsHash: string;
}

const CURSOR = /^s\.([0-9a-f]{12})([0-9a-f]{12})?\.(\d{1,15})\.([0-9a-f]{12})(?:\.(\d{0,15})\.(\d{1,15}))?$/;

/** Binds a cursor to the tenant whose rows its copy holds. */
const tenantHash = (tenant: string | undefined) => (tenant === undefined ? "" : argumentsHash(tenant));

const cursorOf = (pass: Pass, ...rest: (string | number)[]) =>
  encodeCursor("s", pass.argumentsHash + tenantHash(pass.tenant), pass.pinned.seq, pass.pinned.nonce, ...rest);

/** The cursor that goes on with a pass past `seq`. */
export const passCursor = (pass: Pass, seq: number) => cursorOf(pass, pass.since ?? "", seq);

/** The cursor that starts the pass after this one. */
export const nextPassCursor = (pass: Pass) => cursorOf(pass);

export const syncedUntil = (pinned: PublishedPosition) => addMs(pinned.publishedAt, 1);

async function seqOfUpdatedSince({ readState, isAdmin }: Visibility, subject: string, updatedSince: Instant) {
  if (updatedSince > syncedUntil(readState.head)) {
    const now = await databaseTime(readState.db);
    if (updatedSince > now)
      throw invalid(`updatedSince is in the future; it is now ${now}. Pass the last pass's syncedUntil.`);
  }
  if (readState.base.seq > 0 && updatedSince <= readState.base.publishedAt) {
    throw resyncRequired("The changes that followed this updatedSince are no longer retained.");
  }
  if (isAdmin || isCatalogueSubject(subject)) return seqBefore(readState, updatedSince);
  const { seq, hasRuleChanged } = await seqAndRuleBefore(readState, updatedSince, subject);
  if (hasRuleChanged && (await hadRowsAt(readState, [subject], seq))) {
    throw resyncRequired(`The rule of access to ${subject} has changed since this updatedSince.`);
  }
  return seq;
}

/** Starts a pass, or picks one up from its cursor. */
export async function openPass(
  visibility: Visibility,
  { subject, filter, where, updatedSince, after }: SyncArguments,
): Promise<Pass> {
  const { readState } = visibility;
  await catchUpFor(visibility, where);
  const subset = { ...(await checkSubset(visibility, subject, filter)), where: parseWhere(visibility, subject, where) };
  const given = [subject, subset.filter, updatedSince ?? null, ...(subset.where ? [subset.where.name] : [])];
  // A cursor of format 1 stands for a copy without the parts of its regions.
  const hasParts = subset.filter.regions?.some((region) => NUTS.test(codeOf(region, REGION_TREE)));
  const bound = { ...subset, argumentsHash: argumentsHash(...given, ...(hasParts ? ["parts"] : [])) };
  async function startAt(since: number | null) {
    await checkWhole(readState.sharedDb, subject, visibility);
    return { ...bound, since, pinned: readState.head, after: since ?? 0, isFirstPage: true };
  }
  if (after == null) return startAt(updatedSince ? await seqOfUpdatedSince(visibility, subject, updatedSince) : null);

  const feedPosition = readFeedCursor(after);
  if (feedPosition) {
    if (updatedSince) throw invalid("Give a feed cursor or updatedSince, not both.");
    await verifyPosition(readState, feedPosition);
    await checkBinding(visibility, feedPosition, { mayTake: (other) => other === subject });
    return startAt(feedPosition.seq);
  }

  const [hash, ofTenant = "", seq, nonce, since, walked] = matchCursor(after, CURSOR) ?? [];
  if (!nonce) throw invalidCursor("sync");
  if (hash !== bound.argumentsHash) {
    throw hash === argumentsHash(...given)
      ? resyncRequired("The regions of this filter now match their parts too.")
      : otherArguments("subject, filter, where or updatedSince");
  }
  if (ofTenant !== tenantHash(subset.tenant)) throw otherRows();
  const pinned = await verifyPosition(readState, { seq: Number(seq), nonce });
  if (walked === undefined) return startAt(pinned.seq);
  return { ...bound, since: since ? Number(since) : null, pinned, after: Number(walked), isFirstPage: false };
}
