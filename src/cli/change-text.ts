import { styleText } from "node:util";
import type { Change } from "../client/index.ts";
import { printable } from "./printable.ts";

const WIDTH = 100;
/** How much to show of what two long values share before they differ. */
const CONTEXT = 20;

function excerpt(text: string, from = 0) {
  const start = from > 0 && (text.codePointAt(from - 1) ?? 0) > 0xffff ? from - 1 : from;
  // A value can take megabytes, so only the part that may be shown is split into characters.
  const shown = [...text.slice(start, start + 2 * WIDTH)].slice(0, WIDTH).join("");
  return `${start > 0 ? "…" : ""}${shown}${text.length > start + shown.length ? "…" : ""}`;
}

/** Long values are cut around their first difference. */
function sides({ before, after, omitted }: Change["changes"][number]) {
  const text = (value: unknown, side: "BEFORE" | "AFTER") =>
    omitted?.includes(side) ? "(too large to send)" : value === null ? "(none)" : JSON.stringify(value);
  const [left, right] = [text(before, "BEFORE"), text(after, "AFTER")];
  let differsAt = 0;
  while (differsAt < left.length && left[differsAt] === right[differsAt]) differsAt++;
  const start = Math.max(left.length, right.length) > WIDTH ? Math.max(0, differsAt - CONTEXT) : 0;
  return [excerpt(left, start), excerpt(right, start)] as const;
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
  if (title) lines.push(printable(excerpt(title)));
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
