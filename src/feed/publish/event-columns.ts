import { integerArray, textArray } from "../../db/array-parameters.ts";
import type { EncodedEvent } from "./sequence.ts";

type Column = { arrayType: string; type: string; of(events: EncodedEvent[]): unknown };

const texts = (read: (event: EncodedEvent) => string | null, type = "text"): Column => ({
  arrayType: "text[]",
  type,
  of: (events) => textArray(events.map(read)),
});

const integers = (read: (event: EncodedEvent) => number | null, type = "int"): Column => ({
  arrayType: `${type}[]`,
  type,
  of: (events) => integerArray(events.map(read)),
});

/** Events and their spans. */
const COLUMNS = {
  seq: integers(({ event }) => event.seq, "bigint"),
  record_id: texts(({ event }) => event.recordId),
  version: integers(({ event }) => event.version),
  subject: texts(({ event }) => event.subject),
  occurred_at: texts(({ event }) => event.occurredAt, "timestamptz"),
  cause: texts(({ event }) => event.cause),
  removal: texts(({ event }) => event.removal),
  canonical_id: texts(({ event }) => event.canonicalId),
  categories: texts(({ categories }) => categories, "text[]"),
  tags: texts(({ tags }) => tags, "text[]"),
  changes: texts(({ changes }) => changes, "json"),
  summary: texts(({ summary }) => summary, "json"),
  size: integers(({ event }) => event.size),
  ended_seq: integers(({ span }) => span?.endedSeq ?? null, "bigint"),
  until_seq: integers(({ span }) => span?.untilSeq ?? null, "bigint"),
  version_size: integers(({ span }) => span?.size ?? null),
  content_hash: texts(({ span }) => span?.contentHash ?? null),
};

/** Events as parameters, one for each column, which Postgres reads several times faster than JSON. */
export const eventColumns = (events: EncodedEvent[]) => Object.values(COLUMNS).map((column) => column.of(events));

/** Makes select lists that give a row for each event, from `eventColumns` in the parameters from `first` on. */
export const eventRowsSql =
  (first: number) =>
  (...names: (keyof typeof COLUMNS)[]) =>
    names.map((name) => {
      const { arrayType, type } = COLUMNS[name];
      return `unnest($${first + Object.keys(COLUMNS).indexOf(name)}::${arrayType})::${type} AS ${name}`;
    });
