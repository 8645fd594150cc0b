// Reads a selection twice, a batch at a time and with no open transaction: to learn its columns, and to write it.
import { isDeepStrictEqual } from "node:util";
import { checkSubject, hiddenSources, tenantKeyOf, type Visibility } from "../feed/state/read-state.ts";
import type { SizedVersionKey } from "../history/version.ts";
import { escapeTypedCell } from "../records/cell-text.ts";
import { escapeCsvText } from "../records/csv-text.ts";
import { writeCsv } from "./csv.ts";
import { keyReaderOf } from "./keys.ts";
import { changedMeanwhile, Layout } from "./layout.ts";
import type { ExportRequest } from "./request.ts";
import { tableOf } from "./tables.ts";

/** Of documents. A larger one is a batch by itself. */
const BATCH_BYTES = 1_000_000;

/** Whom an export is for. Each method may wait, and ends the export by throwing. */
export interface ExportCaller {
  /** What the caller may see now. Asked before each batch. */
  visibility(): Promise<Visibility>;
  /** Told how many records were found so far, before anything is written. */
  onCounted?(records: number): Promise<void> | void;
  /** Told of each batch's records before they are written. */
  onServed?(records: number): Promise<void> | void;
}

export interface Export {
  /** As first counted, without the header. */
  rows: number;
  bytes: AsyncIterable<Uint8Array>;
}

function* inBatches(keys: SizedVersionKey[]): Generator<SizedVersionKey[]> {
  for (let start = 0, end = 0; start < keys.length; start = end) {
    for (let bytes = 0; end < keys.length; end++) {
      bytes += (keys[end] as SizedVersionKey).size;
      if (bytes > BATCH_BYTES && end > start) break;
    }
    yield keys.slice(start, end);
  }
}

/** Every refusal that can be known beforehand is thrown here, before the first byte. */
export async function prepareExport(request: ExportRequest, caller: ExportCaller): Promise<Export> {
  const { subject, format, delimiter = "," } = request;
  const start = await caller.visibility();
  const readKeys = await keyReaderOf(start, request);
  const table = await tableOf(start, request);

  async function visibility(): Promise<Visibility> {
    const now = await caller.visibility();
    checkSubject(now, subject);
    if (tenantKeyOf(now, subject) !== tenantKeyOf(start, subject))
      throw changedMeanwhile("Access to the table changed");
    if (isDeepStrictEqual(hiddenSources(now), hiddenSources(start))) return now;
    throw changedMeanwhile("A source was disabled or enabled");
  }

  async function* batches(onRecords: (records: number) => Promise<void> | void) {
    let after: string | undefined;
    do {
      let current: Visibility | undefined = await visibility();
      const { keys, next } = await readKeys(current, after);
      for (const batch of inBatches(keys)) {
        const { readState } = current ?? (await visibility());
        current = undefined;
        await onRecords(batch.length);
        yield await table.rowsOf(readState, batch);
      }
      after = next;
    } while (after);
  }

  const layout = new Layout(format === "csv" ? escapeCsvText : escapeTypedCell);
  let counted = 0;
  function count(records: number) {
    counted += records;
    return caller.onCounted?.(counted);
  }
  for await (const rows of batches(count)) for (const row of rows) layout.measure(row);
  layout.arrange(table.columnsOf);

  const served = batches((records) => caller.onServed?.(records));
  const bytes =
    format === "csv"
      ? writeCsv(layout, served, delimiter)
      : (await import("./xlsx.ts")).writeXlsx(layout, served, subject);
  return { rows: layout.rows, bytes };
}
