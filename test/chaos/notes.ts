import type pg from "pg";
import type { Write } from "./checker.ts";
import type { Random } from "./random.ts";

export const NOTES = "public.notes";
export const FIRST_TITLE = "first";
const ROWS = 12;

const RETURNING = `'${NOTES}:' || id AS id, title, nextval('rank')::int AS rank,
  json_build_object('a', length(a), 'b', length(b), 'c', length(c)) AS lengths`;
const UPSERT = `INSERT INTO notes SELECT id, $2, rpad($2, $3, '.'), rpad($2, $4, '.'), rpad($2, $5, '.') FROM unnest($1::int[]) id
  ON CONFLICT (id) DO UPDATE SET (title, a, b, c) = (excluded.title, excluded.a, excluded.b, excluded.c)
  RETURNING ${RETURNING}, false AS removed`;
const DELETE = `DELETE FROM notes WHERE id = ANY ($1) RETURNING ${RETURNING}, true AS removed`;

export const CREATE_NOTES = "CREATE TABLE notes (id int PRIMARY KEY, title text, a text, b text, c text)";

const ALL = Array.from({ length: ROWS }, (_, id) => id);
const NONE = [null, null, null];
const huge = (random: Random) => [1, 2, 3].map(() => 2_800_000 + random.below(400_000));

/** The rows of each write, and the lengths of their three values, or none for a delete. */
const ROUND: ((random: Random) => [ids: number[], lengths?: (number | null)[]])[] = [
  () => [ALL, NONE],
  (random) => [ALL, [300_000 + random.below(40_000), null, null]],
  () => [ALL, NONE],
  (random) => [[0], huge(random)],
  // The two sides together are more than an event holds.
  (random) => [[0], huge(random)],
  (random) => [[0, 1 + random.below(ROWS - 1)]],
];

export const WRITES_PER_ROUND = ROUND.length;

/** One write of a round that sets large values, sets them to NULL, and deletes and restores their rows. */
export async function writeNotes(client: pg.ClientBase, step: number, title: string, random: Random): Promise<Write[]> {
  const [ids, lengths] = ROUND[step % ROUND.length](random);
  return (await (lengths ? client.query(UPSERT, [ids, title, ...lengths]) : client.query(DELETE, [ids]))).rows;
}
