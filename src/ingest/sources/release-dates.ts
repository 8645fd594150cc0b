// Lets the latest release that states a field decide it, though releases are read out of order.
import type { JsonObject, Status } from "../../records/document.ts";
import type { Instant } from "../../records/time.ts";
import type { Entry } from "../listing.ts";
import type { Row } from "./source.ts";

const FIELDS = [
  "titles",
  "descriptions",
  "issuer",
  "regions",
  "topics",
  "url",
  "contract_nature",
  "estimated_value",
  "related_ids",
] as const;

/** The members of `application_window` that a release states together. */
const WINDOW_PARTS = {
  opens_at: ["opens_at"],
  closes_at: ["closes_at", "deadlines"],
  may_have_moved: ["may_have_moved"],
};

const DATED_FIELDS = new Set<string>([...FIELDS, "application_window"]);

export type Part = (typeof FIELDS)[number] | keyof typeof WINDOW_PARTS;

export interface StoredRelease {
  publishedAt: Instant | null;
  /** Whether a release has stated each part. */
  has: Record<Part, boolean | null>;
  /** Its status, if its latest release is an update and it has no deadline. */
  undatedStatus: Status | null;
  /** The date of the release that stated its status, if that was noted. */
  statusAt: Instant | null;
  /** The same for each part that came from a release older than the stored one. */
  filledAt: Partial<Record<Part, Instant>> | null;
}

/** Null if its status was only presumed from an update's age. */
const statusDateOf = (stored: StoredRelease) => stored.statusAt ?? (stored.undatedStatus ? null : stored.publishedAt);

/** Other sources' rows have their own use for `provenance.fields`. */
const isRelease = ({ links, defaults }: Row) => !links && !!defaults?.status;

const windowOf = (document: JsonObject) => (document.application_window ?? {}) as JsonObject;

function partsOf(document: JsonObject): Part[] {
  const window = windowOf(document);
  const ofWindow = Object.entries(WINDOW_PARTS).filter(([, names]) => names.some((name) => window[name] !== undefined));
  return [...FIELDS.filter((field) => document[field] !== undefined), ...ofWindow.map(([part]) => part as Part)];
}

/** Takes the releases of one notice in one listing, in order of date. It keeps its dates in `provenance.fields`. */
export class ReleaseDates {
  readonly #stored: StoredRelease | undefined;
  readonly #filledAt: Partial<Record<Part, Instant>>;
  #statusAt: Instant | null | undefined;
  #notedStatusAt: Instant | null | undefined;
  #hasDeadline: boolean;

  constructor(stored: StoredRelease | undefined) {
    this.#stored = stored;
    this.#filledAt = { ...stored?.filledAt };
    this.#statusAt = stored && statusDateOf(stored);
    this.#notedStatusAt = stored?.statusAt;
    this.#hasDeadline = !!stored?.has.closes_at;
  }

  /** The document of a release that is laid over the record whole. */
  applied(row: Row, document: JsonObject, at: Instant | undefined): JsonObject {
    if (!isRelease(row)) return document;
    const { closes_at, deadlines } = windowOf(document);
    if (closes_at !== undefined || deadlines) this.#hasDeadline = !!(closes_at || deadlines);
    if (document.status) this.#statusAt = at;
    for (const part of partsOf(document)) if (this.#filledAt[part] && at) this.#filledAt[part] = at;
    if (this.#statusAt && (at ?? "") >= (this.#stored?.publishedAt ?? "")) {
      // The date is noted once `statusDateOf` would be wrong without it, and is then kept current.
      const isUndated = document.notice_type === "correction" && !this.#hasDeadline;
      if (this.#notedStatusAt || this.#statusAt < (at ?? "") || isUndated) this.#notedStatusAt = this.#statusAt;
    }
    return { ...document, ...this.#provenance() };
  }

  /** A release that is older than the stored one gives only what no later one has stated. */
  late(row: Row, { id, ...given }: JsonObject, at: Instant): Entry {
    const stored = this.#stored as StoredRelease;
    const document: JsonObject = { id, references: given.references };
    for (const part of partsOf(given)) {
      const filledAt = this.#filledAt[part];
      if (filledAt ? at < filledAt : stored.has[part]) continue;
      this.#filledAt[part] = at;
      if (part in WINDOW_PARTS) {
        const members = WINDOW_PARTS[part as keyof typeof WINDOW_PARTS].map((name) => [name, windowOf(given)[name]]);
        document.application_window = { ...windowOf(document), ...Object.fromEntries(members) };
      } else document[part] = given[part];
    }
    const statusAt = statusDateOf(stored);
    if (given.status && at > (statusAt ?? "")) {
      // A recent update shows that planning was over.
      const isOpen = !statusAt && stored.undatedStatus === "open" && given.status === "announced";
      document.status = isOpen ? "open" : given.status;
      this.#notedStatusAt = at;
    }
    if (isRelease(row)) Object.assign(document, this.#provenance());
    const undated = Object.entries(given).filter(([field]) => !DATED_FIELDS.has(field));
    return { document, defaults: { ...row.defaults, ...Object.fromEntries(undated) }, partial: true, place: row.place };
  }

  #provenance(): JsonObject {
    const fields = {
      ...(this.#notedStatusAt && { status_at: this.#notedStatusAt }),
      ...(Object.keys(this.#filledAt).length && { filled_at: { ...this.#filledAt } }),
    };
    return Object.keys(fields).length ? { provenance: { fields } } : {};
  }
}
