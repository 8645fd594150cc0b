// A filter's conditions on stored documents. Search tests the same ones in memory.
import type { Parameters } from "../db/sql.ts";
import { aliasesWithin, type Conditions, conditionsOf, pathOf, type Range, treeOf } from "../records/facets.ts";
import type { RecordFilter } from "../records/filter.ts";
import type { CatalogueSubject } from "../records/subject.ts";
import { catalogueSubject } from "../records/subjects.ts";
import { type Instant, instantAt } from "../records/time.ts";

/** Postgres tests each value of a list on each row, so a longer list goes in as an object, whose keys it bisects. */
const LONG_LIST = 50;

/** The condition that any of some expressions is one of the values. */
function oneOfSql(expressions: string[], values: string[], parameters: Parameters): string {
  if (values.length <= LONG_LIST) return `ARRAY[${expressions}] && ${parameters.add(values)}::text[]`;
  const set = `(SELECT jsonb_object_agg(value, 0) FROM json_array_elements_text(${parameters.add(JSON.stringify(values))}))`;
  return `${set} ?| ARRAY[${expressions}]`;
}

const pathSql = (path: string) => `'{${path.split(".")}}'`;

function facetSql(
  subject: CatalogueSubject,
  { facet, codes, orNone }: Conditions["facets"][number],
  version: string,
  parameters: Parameters,
): string {
  if (facet === "ids") return oneOfSql([`${version}.record_id`], codes, parameters);
  if (facet === "sources") return oneOfSql([`split_part(${version}.record_id, ':', 1)`], codes, parameters);
  const path = pathSql(pathOf(subject, facet));
  const orMissing = orNone ? ` OR ${version}.document #> ${path} IS NULL` : "";
  if (facet !== "regions" && facet !== "topics") {
    return `(${oneOfSql([`${version}.document #>> ${path}`], codes, parameters)}${orMissing})`;
  }
  const tree = treeOf(subject, facet);
  const prefixes = codes.filter((code) => tree?.prefixOf(code));
  let isWanted = oneOfSql(["label"], [...codes, ...aliasesWithin(codes, tree)], parameters);
  if (tree && prefixes.length) {
    const starts = tree.prefixLengths.map((length) => `left(label, ${length})`);
    isWanted += ` OR ${oneOfSql(starts, prefixes, parameters)} AND label COLLATE "C" ~ ${parameters.add(tree.pattern.source)}`;
  }
  return `(EXISTS (SELECT FROM jsonb_array_elements_text(${version}.document #> ${path}) label WHERE ${isWanted})${orMissing})`;
}

function rangeSql(value: string, { from, to }: Range, spell: (bound: number) => string): string {
  const bounds = [from > -Infinity && `${value} >= ${spell(from)}`, to < Infinity && `${value} <= ${spell(to)}`];
  return bounds.filter(Boolean).join(" AND ");
}

const LAST_INSTANT = Date.parse("9999-12-31T23:59:59.999Z");

/** The condition that a filter sets on a row with a `record_id` and a `document`. `closesWithin` counts from `at`. */
export function filterSql(
  { subject: name, filter }: { subject: string; filter: RecordFilter },
  version: string,
  parameters: Parameters,
  at?: Instant,
): string {
  const { facets, amount, closesAt } = conditionsOf(name, filter, at);
  const conditions = facets.map((condition) => facetSql(catalogueSubject(name), condition, version, parameters));
  if (amount) {
    const paths = catalogueSubject(name).amountPaths.map((path) => `${version}.document #> ${pathSql(path)}`);
    const isWithin = rangeSql(`coalesce(${paths})::float8`, amount, (bound) => parameters.add(bound));
    conditions.push(`coalesce(${isWithin}, ${amount.orNone})`);
  }
  if (closesAt) {
    const value = `(${version}.document #>> '{application_window,closes_at}') COLLATE "C"`;
    conditions.push(rangeSql(value, closesAt, (bound) => parameters.add(instantAt(Math.min(bound, LAST_INSTANT)))));
  }
  return conditions.join(" AND ") || "true";
}
