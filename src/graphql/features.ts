import type { Feature } from "../access/caller.ts";

const OF_ROOT_FIELD: Record<string, Feature> = {
  subsidy: "search",
  notice: "search",
  row: "search",
  subsidies: "search",
  notices: "search",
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
