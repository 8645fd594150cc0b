import { LRUCache } from "lru-cache";
import type pg from "pg";

/** Each takes up to some 300 kB in Postgres, and every mix of filter fields is another statement. */
const MOST_PER_CONNECTION = 150;

const names = new LRUCache<string, string>({ max: 1_000 });
let nameCount = 0;
const namesByConnection = new WeakMap<pg.ClientBase, Set<string>>();

/** A statement that each connection prepares once. */
export function prepared(text: string, values: unknown[] | undefined): pg.QueryConfig {
  let name = names.get(text);
  if (!name) {
    name = `lookup_${++nameCount}`;
    names.set(text, name);
  }
  return { name, text, values };
}

/** Sends a statement, and notes what that leaves prepared on the connection. */
export function send(client: pg.ClientBase, statement: pg.QueryConfig): Promise<pg.QueryResult> {
  if (statement.name)
    namesByConnection.set(client, (namesByConnection.get(client) ?? new Set<string>()).add(statement.name));
  return client.query(statement);
}

/** `pg` cannot forget a prepared statement, so a connection that has too many is replaced. */
export const hasTooManyPrepared = (client: pg.ClientBase) =>
  (namesByConnection.get(client)?.size ?? 0) >= MOST_PER_CONNECTION;
