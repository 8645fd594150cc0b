import type { Cache } from "../../cache/cache.ts";
import type { InvalidationLog } from "../../cache/invalidation-log.ts";
import type { Parameters, Reader } from "../../db/sql.ts";
import { invalid, TidemarkError } from "../../errors.ts";
import { type Claims, NO_CLAIMS, NO_TENANT, subjectOfRow } from "../../history/row-access.ts";
import { TenantVersions } from "../../history/tenant-versions.ts";
import type { VersionStore, Versions } from "../../history/version-store.ts";
import { isCatalogueSubject, sourceOf } from "../../records/document.ts";
import type { Instant } from "../../records/time.ts";
import type { TableModel } from "../../tables/model.ts";
import type { EventReads, EventStore } from "../read/event-store.ts";
import type { AccessRules } from "./access-rules.ts";
import type { FeedState } from "./feed-state.ts";

/** What one read works from. `db` is at least as fresh as the state. */
export interface ReadState extends FeedState {
  db: Reader;
  /** The same, for work that all callers share, which none of them may queue or cancel. */
  sharedDb: Reader;
  /** In a request, those of `versionStoreFor` its caller. */
  versions: Versions;
  versionStore: VersionStore;
  accessRules: AccessRules;
  tracked: {
    /** The tracked tables, private ones too, as the node last read them. */
    model: TableModel;
    /** Makes `model` no older than a read state's events, or without one, than this call. Undefined if it is already. */
    catchUp(readState?: ReadState): Promise<void> | undefined;
  };
  events: EventStore;
  cache: Cache;
  invalidations: InvalidationLog;
  /** The same for two read states only if they hide the same from callers who are no admins. */
  hidden: string;
  /** Rises when the database turns out to have been restored. */
  epoch: number;
}

/** A read state through one caller's rights. Admins see private subjects and disabled sources. */
export interface Visibility {
  readState: ReadState;
  isAdmin: boolean;
  /** Without them, a table with an `access` rule has no rows. */
  claims?: Claims;
}

const NONE: string[] = [];

/** The tables of which the caller gets only a tenant's rows, if any. */
export const tenantSubjects = ({ readState, isAdmin }: Visibility) => (isAdmin ? NONE : readState.accessRules.subjects);

/** Whose rows of a subject the caller gets. Undefined if no rule limits them, and null if it gets none. */
export const tenantOf = ({ readState, isAdmin, claims = NO_CLAIMS }: Visibility, subject: string) =>
  isAdmin ? undefined : readState.accessRules.tenantOf(subject, claims);

/** The key of the history that the caller has of a subject. Undefined for the one that all share. */
export function tenantKeyOf(visibility: Visibility, subject: string): string | undefined {
  const tenant = tenantOf(visibility, subject);
  return tenant === null ? NO_TENANT : tenant?.key;
}

/** A wanted table whose rows the caller is yet to get. A reader that went on meanwhile would miss them for good. */
export const awaitedSubject = ({ readState, isAdmin, claims }: Visibility, isWanted: (subject: string) => boolean) =>
  isAdmin || !claims
    ? undefined
    : readState.accessRules.awaitedBy(
        claims,
        (subject) => isWanted(subject) && readState.publicSubjects.includes(subject),
      );

export function checkNotAwaited(visibility: Visibility, isWanted: (subject: string) => boolean): void {
  const subject = awaitedSubject(visibility, isWanted);
  if (!subject) return;
  throw new TidemarkError(
    "UNAVAILABLE",
    `The rows of ${subject} are being assigned to their tenants. Try again shortly.`,
  );
}

/** For a stored version with this alias: whether it is in the caller's history, and its number there. */
export function ownVersionSql(visibility: Visibility, subject: string, alias: string, parameters: Parameters) {
  const tenant = tenantKeyOf(visibility, subject);
  if (tenant === undefined) return { condition: "true", version: `${alias}.version` };
  const own = `FROM tidemark.tenant_version own WHERE own.tenant = ${parameters.add(tenant)}
    AND own.record_id = ${alias}.record_id AND own.written_version = ${alias}.version AND own.move IS DISTINCT FROM 'left'`;
  return { condition: `EXISTS (SELECT ${own})`, version: `(SELECT own.version ${own})` };
}

/** Admins share the others' versions unless a column may have been hidden from those. */
const readsHiddenColumns = ({ readState, isAdmin }: Visibility) => isAdmin && readState.redactions > 0;

export function versionStoreFor(visibility: Visibility, unreadParts: string | undefined): Versions {
  const { versionStore } = visibility.readState;
  const whole = readsHiddenColumns(visibility) ? versionStore.withHidden() : versionStore;
  const store = unreadParts ? whole.without(unreadParts) : whole;
  if (!tenantSubjects(visibility).length) return store;
  return new TenantVersions(store, (recordId) => tenantKeyOf(visibility, subjectOfRow(recordId)));
}

/** Events are joined to versions as they are stored, which is not how a tenant gets them, nor always an admin. */
export function eventStoreFor(visibility: Visibility, reads: EventReads): EventStore {
  const mayJoin = !readsHiddenColumns(visibility) && !tenantSubjects(visibility).length;
  return visibility.readState.events.reading(mayJoin ? reads : { parts: reads.parts });
}

export const hiddenSubjects = ({ readState, isAdmin }: Visibility) => (isAdmin ? NONE : readState.privateSubjects);

export const hiddenSources = ({ readState, isAdmin }: Visibility) => (isAdmin ? NONE : readState.disabledSources);

export const hidesAnything = (visibility: Visibility) =>
  hiddenSubjects(visibility).length + hiddenSources(visibility).length + tenantSubjects(visibility).length > 0;

/** The hidden sources that were disabled at or after an instant. Without one, all of them. */
export const hiddenSourcesSince = (visibility: Visibility, since: Instant | undefined) =>
  hiddenSources(visibility).filter((source) => !since || (visibility.readState.disabledAt[source] as Instant) >= since);

export const hasTables = ({ publicSubjects, privateSubjects }: ReadState) =>
  ![...publicSubjects, ...privateSubjects].every(isCatalogueSubject);

export const visibleSubjects = ({ readState, isAdmin }: Visibility) =>
  isAdmin ? [...readState.publicSubjects, ...readState.privateSubjects] : readState.publicSubjects;

/** Whether the caller may read a record's content. */
export function canSee(
  visibility: Visibility,
  { subject, recordId, tenant }: { subject: string; recordId: string; tenant?: string },
) {
  const { readState, isAdmin } = visibility;
  if (isAdmin) return true;
  if (!readState.publicSubjects.includes(subject) || tenant !== tenantKeyOf(visibility, subject)) return false;
  return !readState.disabledSources.length || !readState.disabledSources.includes(sourceOf(subject, recordId));
}

/** A private subject gets the same answer as one that does not exist. */
export function checkSubject(visibility: Visibility, subject: string): void {
  const known = visibleSubjects(visibility);
  if (known.includes(subject)) return;
  throw invalid(`Unknown subject ${JSON.stringify(subject)}. Use one of: ${known.toSorted().join(", ")}.`);
}
