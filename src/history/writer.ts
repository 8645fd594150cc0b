import pg from "pg";
import type { Database } from "../db/database.ts";
import type { Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import type { Instant } from "../records/time.ts";
import type { Removal } from "./version.ts";

export interface Writer {
  cause:
    | "import"
    | "api"
    | "date_passed"
    | "source_disabled"
    | "source_enabled"
    | "tracking_started"
    | "revert"
    | "erased";
  /** Instead of the start of the transaction. */
  validFrom?: Instant;
  /** What a DELETE means. */
  removal?: Removal;
  canonicalId?: string;
}

/** Tells the triggers who writes in this transaction from here on. Gives the time its versions start from. */
export async function writeAs(tx: Sql, { cause, validFrom, removal, canonicalId }: Writer): Promise<Instant> {
  const [row] = await tx.query<{ now: Instant }>(
    `SELECT tidemark.transaction_start() AS now, set_config('tidemark.cause', $1, true),
       set_config('tidemark.valid_from', $2, true), set_config('tidemark.removal', $3, true),
       set_config('tidemark.canonical_id', $4, true)`,
    [cause, validFrom ?? "", removal ?? "", canonicalId ?? ""],
  );
  return validFrom ?? (row?.now as Instant);
}

export interface Author {
  actor: string;
  reason?: string | null;
}

/** In characters. `tidemark.actor()` and `tidemark.reason()` cut a SQL writer's texts at the same lengths. */
const LONGEST = { actor: 500, reason: 2_000 };

function settingSql(name: keyof Author, text: string): string {
  if ([...text].length > LONGEST[name]) throw invalid(`The ${name} is longer than ${LONGEST[name]} characters.`);
  return `SET LOCAL tidemark.${name} = ${pg.escapeLiteral(text)};`;
}

/** The same database, but that its transactions record who makes them and why. */
export function actingAs(db: Database, { actor, reason }: Author): Database {
  // SET takes no snapshot, where a query would come before a lock that the work takes first.
  const settings = settingSql("actor", actor) + settingSql("reason", reason ?? "");
  const transaction: Database["transaction"] = (work, options) =>
    db.transaction((tx) => tx.query(settings).then(() => work(tx)), options);
  return new Proxy(db, {
    get(target, name) {
      if (name === "transaction") return transaction;
      const member = Reflect.get(target, name);
      // Private fields are not reachable through a proxy.
      return typeof member === "function" ? member.bind(target) : member;
    },
  });
}
