import type { Feature } from "../access/caller.ts";
import { catalogueSubjects } from "../records/subjects.ts";

const CATALOGUE_FIELDS = Object.values(catalogueSubjects).flatMap(({ name, plural }) => [name, plural]);

const OF_ROOT_FIELD: Record<string, Feature> = {
  ...Object.fromEntries(CATALOGUE_FIELDS.map((field) => [field, "search"])),
  row: "search",
  changes: "change_feed",
  sync: "change_feed",
  catalogueAsOf: "as_of",
};

const OF_RECORD_FIELD: Record<string, Feature> = {
  versions: "history",
  atVersion: "history",
  diff: "history",
  asOf: "as_of",
};

/** What a caller needs to select a field. `node` and `nodes` go by their ids instead. */
export function featureOf(type: string, field: string): Feature | "admin" | undefined {
  if (type === "Mutation") return "admin";
  if (type === "Query" || type === "Subscription") return OF_ROOT_FIELD[field];
  if (type === "Change") return field === "snapshot" ? "history" : undefined;
  // `sync` and `asOf` serve versions without `history`, and this field tells of the version before.
  if (type.endsWith("Version")) return field === "changes" ? "history" : undefined;
  return OF_RECORD_FIELD[field];
}
