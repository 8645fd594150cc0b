import { styleText } from "node:util";
import type { Change } from "../client/index.ts";
import { excerpt, excerptsOfDifference } from "../records/excerpt.ts";
import { printable } from "./printable.ts";

const WIDTH = 100;

/** Long values are cut around their first difference. */
function sides({ before, after, omitted }: Change["changes"][number]) {
  const text = (value: unknown, side: "BEFORE" | "AFTER") =>
    omitted?.includes(side) ? "(too large to send)" : value === null ? "(none)" : JSON.stringify(value);
  return excerptsOfDifference(text(before, "BEFORE"), text(after, "AFTER"), WIDTH);
}

/** An event as a heading, the record's title and a line for each field that changed. */
export function changeText(change: Change): string {
  const { seq, occurredAt, type, subjectId, version, cause, summary, removal } = change;
  const paint = (style: "bold" | "dim" | "red" | "green", text: string) =>
    styleText(style, printable(text), { stream: process.stdout });
  const lines = [
    [
      paint("dim", `#${seq} ${occurredAt}`),
      paint("bold", type),
      printable(subjectId),
      paint("dim", `v${version} ${cause}`),
    ].join(" "),
  ];
  const title = Object.values(summary?.title ?? {}).find(Boolean);
  if (title) lines.push(printable(excerpt(title, WIDTH)));
  if (removal) {
    const reason = removal.reason.toLowerCase().replace("_", " ");
    lines.push(paint("red", removal.canonicalId ? `${reason} of ${removal.canonicalId}` : reason));
  }
  for (const changed of change.changes) {
    const [left, right] = sides(changed);
    lines.push(`${printable(changed.field)}: ${paint("red", left)} → ${paint("green", right)}`);
  }
  return lines.join("\n  ");
}
