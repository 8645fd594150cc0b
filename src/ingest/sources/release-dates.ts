// Lets the latest release that states a field decide it, though releases are read out of order.
import { isJsonObject, type JsonObject, type Status } from "../../records/document.ts";
import { byKey } from "./amendments.ts";

/** Stands for the release of a field that was stored without one. */
const UNKNOWN = "unknown";
const VALUE_PATHS = ["estimated_value.amount", "estimated_value.currency"];

export interface StoredRelease {
  /** The fields that have a value, other than a stand-in. Members of objects are named like `titles.en`. */
  paths: string[];
  /** The languages in which its number stands in for a title. */
  untitledIn: string[];
  /** Its status, if its latest release is an update and it has no deadline. */
  undatedStatus: Status | null;
  /** The paths that each release decides, erased ones too. */
  releases: Record<string, string[]> | null;
}

/** Takes the rows of one notice in one listing, in order of date. It keeps its notes in `provenance.fields.releases`. */
export class ReleaseDates {
  readonly #stored: StoredRelease | undefined;
  readonly #isLate: boolean;
  readonly #releaseByPath = new Map<string, string>();
  #untitledIn: string[];
  #hasValue: boolean;

  /** `isLate` is whether all the rows are older than the stored notice. */
  constructor(stored: StoredRelease | undefined, isLate: boolean) {
    this.#stored = stored;
    this.#isLate = isLate;
    this.#untitledIn = stored?.untitledIn ?? [];
    this.#hasValue = VALUE_PATHS.every((path) => stored?.paths.includes(path));
    for (const [release, paths] of Object.entries(stored?.releases ?? { [UNKNOWN]: stored?.paths ?? [] })) {
      for (const path of [paths].flat()) this.#releaseByPath.set(path, release);
    }
  }

  /** What a release states and no later one has. */
  decidedBy(release: string, { id, references, estimated_value: value, ...given }: JsonObject): JsonObject {
    const document: JsonObject = { id, references };
    const decides = (path: string) => this.#decides(release, path);
    // A recent update shows that planning was over.
    const isPresumedOpen = this.#stored?.undatedStatus === "open" && !this.#releaseByPath.has("status");
    if (this.#isLate && isPresumedOpen && given.status === "announced") given.status = undefined;
    const paths: string[] = [];
    const take = (field: string, stated: JsonObject[string]) => {
      if (stated === undefined) return;
      document[field] = stated;
      paths.push(...pathsOf(field, stated));
    };
    for (const [field, stated] of Object.entries(given)) take(field, only(field, stated, decides));
    const isErased = value === null && VALUE_PATHS.some(decides);
    take("estimated_value", this.usableValue(isErased ? null : only("estimated_value", value ?? undefined, decides)));
    if (isJsonObject(document.titles)) {
      document.titles = {
        ...Object.fromEntries(this.#untitledIn.map((language) => [language, null])),
        ...document.titles,
      };
      this.#untitledIn = [];
    }
    for (const path of paths) this.#releaseByPath.set(path, release);
    const hasNotes = [...this.#releaseByPath.values()].some((held) => held !== UNKNOWN);
    return hasNotes ? { ...document, provenance: { fields: { releases: this.#notes() } } } : document;
  }

  /** An amount or a currency alone is dropped, unless there is a value for it to change. */
  usableValue(value: JsonObject[string]): JsonObject[string] {
    const isHalf = isJsonObject(value) && (value.amount === undefined || value.currency === undefined);
    if (value === undefined || (isHalf && !this.#hasValue)) return undefined;
    this.#hasValue = value !== null;
    return value;
  }

  #decides(release: string, path: string): boolean {
    const held = this.#releaseByPath.get(path);
    return held === UNKNOWN ? !this.#isLate : held === undefined || byKey(release, held) >= 0;
  }

  #notes(): JsonObject {
    const notes: Record<string, string[]> = {};
    for (const [path, release] of [...this.#releaseByPath].sort(([a], [b]) => byKey(a, b))) {
      notes[release] = [...(notes[release] ?? []), path];
    }
    return notes;
  }
}

function pathsOf(field: string, value: JsonObject[string]): string[] {
  if (isJsonObject(value)) return Object.keys(value).map((member) => `${field}.${member}`);
  return field === "estimated_value" ? VALUE_PATHS : [field];
}

/** A field's value, or its members, where `keeps` accepts the path. */
function only(field: string, value: JsonObject[string], keeps: (path: string) => boolean): JsonObject[string] {
  if (!isJsonObject(value)) return keeps(field) ? value : undefined;
  const members = Object.entries(value).filter(([name, member]) => member !== undefined && keeps(`${field}.${name}`));
  return members.length ? Object.fromEntries(members) : undefined;
}
