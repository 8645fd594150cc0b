import { MultiBar } from "cli-progress";
import type { RecordOutcome } from "../ingest/import.ts";
import type { ImportReport } from "../ingest/listing.ts";
import { printable } from "./printable.ts";

const count = (number: number) => number.toLocaleString("en");

export const reportText = (report: ImportReport) =>
  Object.entries(report)
    .map(([outcome, number]) => `${count(number)} ${outcome}`)
    .join(", ");

const valueText = (value: unknown) => (value === null ? "(none)" : JSON.stringify(value));

export const outcomeLines = ({ id, outcome, changes }: RecordOutcome) => [
  `${outcome} ${id}`,
  ...changes.map(({ field, before, after }) => `  ${field}: ${valueText(before)} → ${valueText(after)}`),
];

/** A progress bar on standard error if that is a terminal, and a way to print lines above it. */
export function progressBar() {
  const format = "{bar} {percentage}% · {records} records · {duration_formatted}";
  const style = { format, barCompleteChar: "█", barIncompleteChar: "░", barsize: 30 };
  const display = process.stderr.isTTY ? new MultiBar({ ...style, linewrap: true, clearOnComplete: true }) : undefined;
  const bar = display?.create(1, 0, { records: 0 });
  return {
    update: (share: number, records: number) => bar?.update(Math.min(share, 1), { records: count(records) }),
    print(stream: NodeJS.WriteStream, line: string) {
      const text = `${printable(line)}\n`;
      if (display && stream.isTTY) display.log(text);
      else stream.write(text);
    },
    stop() {
      // Lines wait for the next drawing.
      display?.update();
      display?.stop();
    },
  };
}
