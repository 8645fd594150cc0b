import type { Parameters } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { isCatalogueSubject } from "../records/document.ts";
import { type RecordFilter, tidyFilter } from "../records/filter.ts";
import type { TopicTree } from "../records/subject.ts";
import { catalogueSubjects, topicTreeOf } from "../records/subjects.ts";

type Facet = "source" | "status" | "regions" | "topics" | "instrumentType" | "closesAt" | "amount";

/** The SQL for each thing that a filter asks of a record. */
export type Facets = Record<Facet, string> & {
  /** Whether an index of labels may serve the statement. Without one, comparing arrays is quicker. */
  hasLabelIndex?: boolean;
};

export const tableFacets = (table: string, hasLabelIndex: boolean): Facets => ({
  hasLabelIndex,
  source: `${table}.source`,
  status: `${table}.status`,
  regions: `${table}.regions`,
  topics: `${table}.topics`,
  instrumentType: `${table}.instrument_type`,
  closesAt: `${table}.closes_at`,
  amount: `${table}.amount`,
});

const AMOUNT_PATHS = Object.values(catalogueSubjects).flatMap(({ amountPaths }) => amountPaths);

export const versionFacets = (version: string): Facets => ({
  source: `split_part(${version}.record_id, ':', 1)`,
  status: `(${version}.document ->> 'status')`,
  regions: `ARRAY(SELECT jsonb_array_elements_text(${version}.document -> 'regions'))`,
  topics: `ARRAY(SELECT jsonb_array_elements_text(${version}.document -> 'topics'))`,
  instrumentType: `(${version}.document ->> 'instrument_type')`,
  closesAt: `(${version}.document #>> '{application_window,closes_at}') COLLATE "C"`,
  amount: `coalesce(${AMOUNT_PATHS.map((path) => `${version}.document #> '{${path.split(".")}}'`).join(", ")})::float8`,
});

/** Where `tidemark.labels` cuts a region or topic short. */
const LABEL_LENGTH = 200;

/** Postgres tests each value of a list on each row, so a longer list goes in as an object, whose keys it bisects. */
const LONG_LIST = 50;

const setSql = (values: string[], parameters: Parameters) =>
  `(SELECT jsonb_object_agg(value, 0) FROM json_array_elements_text(${parameters.add(JSON.stringify(values))}))`;

const prefixesSql = ({ prefixLengths }: TopicTree) =>
  `ARRAY[${prefixLengths.map((length) => `left(label, ${length})`)}]`;

/** The condition that a list holds one of some labels or, if they are codes in a tree, a child of one. */
function anyLabel(
  facet: string,
  labels: string[],
  { hasLabelIndex }: Facets,
  parameters: Parameters,
  tree?: TopicTree,
): string {
  const prefixOf = tree?.prefixOf;
  if (labels.length > LONG_LIST) {
    const prefixes = labels.flatMap((label) => prefixOf?.(label) ?? []);
    const isChild = tree && prefixes.length ? `OR ${setSql(prefixes, parameters)} ?| ${prefixesSql(tree)}` : "";
    const exact = labels.filter((label) => !prefixOf?.(label));
    return `EXISTS (SELECT FROM unnest(${facet}) label WHERE ${setSql(exact, parameters)} ? label ${isChild})`;
  }
  const overlaps = () => `${facet} && ${parameters.add(labels)}::text[]`;
  if (!hasLabelIndex && !(prefixOf && labels.some(prefixOf))) return overlaps();
  const isIndexed = (label: string) => label.length > 0 && label.length < LABEL_LENGTH;
  const lexemes = labels.filter(isIndexed).map((label) => {
    const prefix = prefixOf?.(label);
    return prefix ? `${prefix}:*` : `'${label.replace(/['\\]/g, "\\$&")}'`;
  });
  const indexed = `tidemark.labels(${facet}) @@ ${parameters.add(lexemes.join("|"))}::tsquery`;
  if (labels.every(isIndexed)) return indexed;
  return `(${indexed} OR ${overlaps()})`;
}

function checkFilter(subject: string, filter: RecordFilter): void {
  const subjects = Object.values(catalogueSubjects);
  for (const field of Object.keys(filter) as (keyof RecordFilter)[]) {
    if (!isCatalogueSubject(subject)) {
      throw invalid(`Filters apply to subsidies and notices. Leave filter out for ${subject}.`);
    }
    const owners = subjects.filter(({ ownFilters }) => ownFilters?.includes(field));
    if (owners.length && !owners.includes(catalogueSubjects[subject])) {
      throw invalid(`Only ${owners.map(({ plural }) => plural).join(" and ")} have ${field}.`);
    }
  }
}

/** The condition that a filter sets on records of a subject. */
export function filterSql(subject: string, given: RecordFilter, facets: Facets, parameters: Parameters): string {
  const filter = tidyFilter(given);
  checkFilter(subject, filter);
  function oneOf(facet: string, values: string[]): string {
    // With = in place of ANY, an index on the column can give the order too.
    if (values.length === 1) return `${facet} = ${parameters.add(values[0])}`;
    if (values.length > LONG_LIST) return `${setSql(values, parameters)} ? ${facet}`;
    return `${facet} = ANY (${parameters.add(values)}::text[])`;
  }
  const { sources, statuses, instrumentTypes, regions, topics, closesAfter, closesBefore, amountAtLeast } = filter;
  const conditions = [
    sources && oneOf(facets.source, sources),
    statuses && oneOf(facets.status, statuses),
    instrumentTypes && oneOf(facets.instrumentType, instrumentTypes),
    regions && anyLabel(facets.regions, regions, facets, parameters),
    topics && anyLabel(facets.topics, topics, facets, parameters, topicTreeOf(subject)),
    closesAfter && `${facets.closesAt} >= ${parameters.add(closesAfter)}`,
    closesBefore && `${facets.closesAt} < ${parameters.add(closesBefore)}`,
    typeof amountAtLeast === "number" && `${facets.amount} >= ${parameters.add(amountAtLeast)}`,
  ];
  return conditions.filter(Boolean).join(" AND ") || "true";
}
