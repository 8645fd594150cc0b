import { type GraphQLField, getNullableType, isListType } from "graphql";
import { CATALOGUE_SUBJECTS } from "../records/document.ts";

const RECORD_WEIGHT = 10;
const LIST_WEIGHT = 3;
export const SEARCH_WEIGHT = 10_000;
/** For each value of a filter, in each statement that applies it. */
export const FILTER_VALUE_WEIGHT = 10;
const COUNT_WEIGHT = 20_000;
const DIGEST_WEIGHT = 300_000;

const READS_A_RECORD = [
  ...CATALOGUE_SUBJECTS,
  "row",
  "node",
  "nodes",
  "edges",
  "snapshot",
  "atVersion",
  "asOf",
  "diff",
];

/** About how long introspection's lists are. */
export const INTROSPECTION_SIZES = new Map(Object.entries({ types: 80, fields: 10, args: 2, inputFields: 2 }));

/** The cost of selecting a field once. */
export function weightOf(type: string, field: GraphQLField<unknown, unknown>): number {
  const { name } = field;
  if (name === "digest") return DIGEST_WEIGHT;
  // A record knows how many versions it has.
  if (name === "totalCount") return /.VersionConnection$/.test(type) ? 1 : COUNT_WEIGHT;
  if (type === "RecordCounts") return COUNT_WEIGHT;
  if (type === "Query" && isPaged(field)) return SEARCH_WEIGHT;
  if (READS_A_RECORD.includes(name) && !type.endsWith("Edge")) return RECORD_WEIGHT;
  return isListType(getNullableType(field.type)) ? LIST_WEIGHT : 1;
}

export const isPaged = (field: GraphQLField<unknown, unknown>) => field.args.some(({ name }) => name === "first");
