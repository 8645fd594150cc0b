import { Command, InvalidArgumentError } from "commander";
import type { MirrorReport, RecordFilter } from "../client/index.ts";
import { invalid } from "../errors.ts";
import { STATUSES } from "../records/document.ts";
import { parseInstant } from "../records/time.ts";
import { keyOption, listOption, reportRetry, rethrowPrintable, stopSignal } from "./remote.ts";

interface Options {
  subject: string;
  into: string;
  key?: string;
  status?: string[];
  source?: string[];
  region?: string[];
  topic?: string[];
  instrumentType?: string[];
  closesAfter?: string;
  closesBefore?: string;
  amountAtLeast?: number;
  fromDump?: string;
  follow?: boolean;
  verify?: boolean;
  json?: boolean;
}

function parseAmount(text: string) {
  if (!/^\d{1,15}(\.\d+)?$/.test(text)) throw new InvalidArgumentError("Give a plain number such as 50000.");
  return Number(text);
}

function parseStatus(text: string) {
  const status = STATUSES.find((name) => name === text.toLowerCase());
  if (!status) throw invalid(`--status must be one of ${STATUSES.join(", ")}; got ${JSON.stringify(text)}.`);
  return status.toUpperCase() as Uppercase<typeof status>;
}

const filterOf = (options: Options): RecordFilter => ({
  statuses: options.status?.map(parseStatus),
  sources: options.source,
  regions: options.region,
  topics: options.topic,
  instrumentTypes: options.instrumentType,
  closesAfter: options.closesAfter && parseInstant(options.closesAfter, "--closes-after"),
  closesBefore: options.closesBefore && parseInstant(options.closesBefore, "--closes-before"),
  amountAtLeast: options.amountAtLeast,
});

function reportText(into: string, { upserted, deleted, resynced, digest }: MirrorReport) {
  const resync = resynced ? " The server refused the cursor, so everything was copied again." : "";
  return `${into}: ${upserted} written, ${deleted} removed.${resync}${digest ? ` Verified: ${digest}` : ""}`;
}

async function mirrorInto(url: string, options: Options) {
  const { subject, into, key, verify, fromDump } = options;
  const filter = filterOf(options);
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

export const mirrorCommand = new Command("mirror")
  .description("keep an exact copy of a subject in a JSON Lines file")
  .argument("<url>", "such as http://localhost:4000/graphql")
  .requiredOption("--into <file>", "the copy; its state goes in <file>.tidemark")
  .option("--subject <subject>", "subsidy, notice or a tracked table", "subsidy")
  .addOption(listOption("--status <statuses>", `only these of ${STATUSES.join(", ")}`))
  .addOption(listOption("--source <sources>", "only these sources"))
  .addOption(listOption("--region <regions>", "only these regions"))
  .addOption(listOption("--topic <topics>", "only these topics"))
  .addOption(listOption("--instrument-type <types>", "only these instrument types"))
  .option("--closes-after <time>", "only records that close after this date or time")
  .option("--closes-before <time>", "only records that close before this date or time")
  .option("--amount-at-least <amount>", "only records worth at least this", parseAmount)
  .option("--from-dump <dir>", "take the first copy from the output of tidemark dump")
  .option("--follow", "keep running, and update the copy after every change")
  .option("--verify", "hash the copy, and fail unless the server's digest is the same")
  .option("--json", "print each report as one line of JSON")
  .addOption(keyOption())
  .action((url: string, options: Options) => mirrorInto(url, options).catch(rethrowPrintable));
