import { Command } from "commander";
import type { MirrorReport, RecordFilter } from "../client/index.ts";
import { invalid } from "../errors.ts";
import type { Status } from "../records/document.ts";
import { type FilterOptions, filterOf, withFilterOptions } from "./filter-options.ts";
import { keyOption, reportRetry, rethrowPrintable, stopSignal } from "./remote.ts";

interface Options extends FilterOptions {
  subject: string;
  into: string;
  key?: string;
  fromDump?: string;
  follow?: boolean;
  verify?: boolean;
  json?: boolean;
}

const OTHER_FORMAT = /\.(csv|tsv|tab|xls[xmb]?|ods|numbers|parquet|xml|sqlite3?|zip|gz)$/i;

/** The API spells statuses in capitals. */
function apiFilterOf(options: FilterOptions): RecordFilter {
  const filter = filterOf(options);
  return { ...filter, statuses: filter.statuses?.map((status) => status.toUpperCase() as Uppercase<Status>) };
}

function checkName(into: string): void {
  if (!OTHER_FORMAT.test(into)) return;
  throw invalid(
    `A mirror is JSON Lines, so it cannot be named ${into}. End the name in .jsonl, and rename an existing copy and ` +
      "its .tidemark folder likewise. For a spreadsheet, use tidemark export FILE.csv --url URL.",
  );
}

function reportText(into: string, { upserted, deleted, resynced, digest }: MirrorReport) {
  const resync = resynced ? " The server refused the cursor, so everything was copied again." : "";
  return `${into}: ${upserted} written, ${deleted} removed.${resync}${digest ? ` Verified: ${digest}` : ""}`;
}

async function mirrorInto(url: string, options: Options) {
  const { subject, into, key, verify, fromDump } = options;
  checkName(into);
  const filter = apiFilterOf(options);
  const isFiltered = Object.values(filter).some((value) => value !== undefined);
  if (fromDump && isFiltered) throw invalid("A dump holds every record. Leave out --from-dump or the filters.");
  const [{ DigestMismatchError, keepMirrored, mirror }, { httpUrl }, { JsonLinesStore }] = await Promise.all([
    import("../client/index.ts"),
    import("../client/endpoint.ts"),
    import("../mirror/json-lines-store.ts"),
  ]);
  const store = new JsonLinesStore(into, { url: httpUrl({ url }), subject, filter });
  const task = { url, key, subject, filter: isFiltered ? filter : undefined, store, verify, onRetry: reportRetry };
  try {
    await store.open();
    if (fromDump && store.loadCursor() === undefined) {
      const { loadDump } = await import("../mirror/dump.ts");
      console.error(`${into}: ${await loadDump(fromDump, subject, store)} read from the dump.`);
    }
    const reports = options.follow ? keepMirrored({ ...task, signal: stopSignal() }) : [await mirror(task)];
    for await (const report of reports) console.log(options.json ? JSON.stringify(report) : reportText(into, report));
  } catch (error) {
    throw error instanceof DigestMismatchError ? invalid(`${error.message} Delete ${into} to copy afresh.`) : error;
  } finally {
    await store.close();
  }
}

export const mirrorCommand = withFilterOptions(new Command("mirror"))
  .description("keep an exact copy of a subject in a JSON Lines file")
  .argument("<url>", "such as http://localhost:4000/graphql")
  .requiredOption("--into <file>", "the copy; its state goes in <file>.tidemark")
  .option("--from-dump <dir>", "take the first copy from the output of tidemark dump")
  .option("--follow", "keep running, and update the copy after every change")
  .option("--verify", "hash the copy, and fail unless the server's digest is the same")
  .option("--json", "print each report as one line of JSON")
  .addOption(keyOption())
  .action((url: string, options: Options) => mirrorInto(url, options).catch(rethrowPrintable));
