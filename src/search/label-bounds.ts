import type { Parameters } from "../db/sql.ts";
import { topicTreeOf } from "../records/subjects.ts";
import { allOf, type Search } from "./search.ts";

/** As in the indexes. */
const LENGTH = 12;
/** JavaScript, which sorts a record's labels, and Postgres agree on where these fall among all others. */
const ASCII = /^[ -~]+$/;

function boundsSql(column: string, wanted: string[], parameters: Parameters): string | undefined {
  if (!wanted.every((label) => ASCII.test(label))) return undefined;
  const sorted = wanted.map((label) => label.slice(0, LENGTH)).sort();
  return `left(${column}[1], ${LENGTH}) COLLATE "C" <= ${parameters.add(sorted.at(-1))}
    AND left(${column}[cardinality(${column})], ${LENGTH}) COLLATE "C" >= ${parameters.add(sorted[0])}`;
}

/**
 * A condition that every match meets, and that an order's index can test without reading the row: a record's labels
 * are sorted, so a wanted one lies between its first and its last.
 */
export function labelBoundsSql({ subject, filter: { regions, topics } }: Search, parameters: Parameters): string {
  const withChildren = (topic: string) => {
    const prefix = topicTreeOf(subject)?.prefixOf(topic);
    return prefix ? [prefix, `${prefix}~`] : [topic];
  };
  return allOf(
    regions && boundsSql("regions", regions, parameters),
    topics && boundsSql("topics", topics.flatMap(withChildren), parameters),
  );
}
