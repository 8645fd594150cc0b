import { Command } from "commander";
import { printable } from "./printable.ts";
import { keyOption, listOption, reportRetry, rethrowPrintable, stopSignal } from "./remote.ts";

interface Options {
  key?: string;
  type?: string[];
  subject?: string[];
  id?: string[];
  source?: string[];
  region?: string[];
  topic?: string[];
  since?: string;
  after?: string;
  cursorFile?: string;
  json?: boolean;
}

/** Resolves once the text has left, so that a slow reader slows the feed and no cursor is saved ahead of the output. */
const print = (text: string) =>
  new Promise<void>((resolve, reject) =>
    process.stdout.write(`${text}\n`, (error) => (error ? reject(error) : resolve())),
  );

async function watch(url: string, options: Options) {
  const [{ follow }, { cursorFile }, { changeText }] = await Promise.all([
    import("../client/index.ts"),
    import("../mirror/cursor-file.ts"),
    import("./change-text.ts"),
  ]);
  const { key, since, after, type: types, subject: subjects, id: subjectIds } = options;
  const events = follow({
    url,
    key,
    since,
    after,
    filter: { types, subjects, subjectIds, sources: options.source, regions: options.region, topics: options.topic },
    store: options.cursorFile ? cursorFile(options.cursorFile) : undefined,
    signal: stopSignal(),
    onState(state) {
      if (state.status === "live") console.error(`Watching ${url}`);
      if (state.status === "waiting") reportRetry(state.error, state.waitMs);
    },
  });
  for await (const change of events) await print(options.json ? printable(JSON.stringify(change)) : changeText(change));
}

export const watchCommand = new Command("watch")
  .description("print a server's live feed, resuming by itself")
  .argument("<url>", "such as http://localhost:4000/graphql")
  .addOption(listOption("--type <types>", "only these categories, such as subsidy.deadline_changed"))
  .addOption(listOption("--subject <subjects>", "only these subjects"))
  // Not a list between commas, since the id of a row with a composite key holds one.
  .option("--id <id>", "only this record; may be repeated", (id, earlier: string[] = []) => [...earlier, id])
  .addOption(listOption("--source <sources>", "only these sources"))
  .addOption(listOption("--region <regions>", "only these regions"))
  .addOption(listOption("--topic <topics>", "only these topics"))
  .option("--since <time>", "start with the events since this date or time, instead of now")
  .option("--after <cursor>", "start just past this cursor")
  .option("--cursor-file <file>", "keep the cursor in this file, and resume from it")
  .option("--json", "print each event as one line of JSON")
  .addOption(keyOption())
  .action((url: string, options: Options) => watch(url, options).catch(rethrowPrintable));
