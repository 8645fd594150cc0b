// A listing is read, mapped and checked to its end before its transaction begins. Otherwise input that is slow or
// wrong would hold the source's lock, and all of the embedded database.
import type { Sql } from "../../db/sql.ts";
import { invalid, TidemarkError } from "../../errors.ts";
import type { ImportOptions } from "../import.ts";
import { idOfEntry, readEntry } from "../listed.ts";
import type { Entry, Listing } from "../listing.ts";
import type { Row, Source } from "../sources/source.ts";
import { listingOf } from "../sources/stored.ts";
import { MEMORY_BUDGET, TOO_LARGE } from "./memory.ts";
import { type FileOptions, openListing, settled } from "./open.ts";
import { readReply } from "./saved-reply.ts";
import { type Spool, withSpool } from "./spool.ts";

export interface CheckedListing {
  /** The number of entries. */
  size: number;
  /** Notices of a saved reply link to those that are stored, which `sql` reads. */
  open(sql: Sql): Promise<Listing>;
}

interface CheckOptions extends FileOptions, Pick<ImportOptions, "source" | "complete" | "skipInvalid"> {
  /** The source whose saved reply the file is. */
  builtIn?: Source | undefined;
}

const BATCH_LENGTH = 500_000;
/** Validation makes an issue of each wrong value, which is hundreds of times the size of a short one. */
const MAX_VALUES = MEMORY_BUDGET / 750;

function hasTooManyValues(document: unknown): boolean {
  const pending = [document];
  for (let count = 0; pending.length > 0; ) {
    const next = pending.pop();
    if (typeof next !== "object" || next === null) continue;
    const values = Array.isArray(next) ? next : Object.values(next);
    count += values.length;
    if (count > MAX_VALUES) return true;
    for (const value of values) pending.push(value);
  }
  return false;
}

/** Leaves only the id and the problem of an invalid entry, whose values JSON might change. */
function checked(entry: Entry, { subject, source, skipInvalid }: CheckOptions): Entry {
  try {
    if (hasTooManyValues(entry.document)) throw invalid(TOO_LARGE);
    readEntry(subject, source, entry);
    return entry;
  } catch (error) {
    if (!(error instanceof TidemarkError)) throw error;
    const id = idOfEntry(source, entry);
    if (skipInvalid) return { document: { id }, place: entry.place, problem: error.message };
    throw invalid(`${entry.place}${id ? ` (${id})` : ""}: ${error.message}`);
  }
}

/** Stores items as JSON, and gives them back in batches. */
async function store<Item>(
  spool: Spool,
  batches: AsyncIterable<Item[]> | Iterable<Item[]>,
  check = (item: Item) => item,
) {
  const pieces: (() => Buffer)[] = [];
  let text = "";
  let size = 0;
  for await (const batch of batches) {
    for (const item of batch) {
      if (text.length > BATCH_LENGTH) {
        pieces.push(spool.add(`[${text}]`));
        text = "";
      }
      text += `${text && ","}${JSON.stringify(check(item))}`;
      size++;
    }
  }
  pieces.push(spool.add(`[${text}]`));
  text = "";
  function* read(): Generator<Item[]> {
    for (const piece of pieces) yield JSON.parse(piece().toString());
  }
  return { size, read };
}

export function checkListing(path: string, options: CheckOptions, spool: Spool): Promise<CheckedListing> {
  const { builtIn, source, complete } = options;
  return withSpool(async (scratch) => {
    if (builtIn) {
      const input = { path, encoding: settled(options).encoding };
      const { size, read } = await store<Row>(spool, [await readReply(builtIn, input, scratch, complete)]);
      return { size, open: (sql) => listingOf(sql, source, builtIn, [...read()].flat()) };
    }
    const { entries, observedAt } = await openListing(path, { ...options, spool: scratch });
    const { size, read } = await store<Entry>(spool, entries, (entry) => checked(entry, options));
    return { size, open: async () => ({ entries: read(), observedAt }) };
  });
}
