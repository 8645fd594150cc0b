import { styleText } from "node:util";
import type { Change } from "../client/index.ts";
import { printable } from "./printable.ts";

const WIDTH = 100;
/** How much to show of what two long values share before they differ. */
const CONTEXT = 20;

function excerpt(characters: string[], start = 0) {
  const shown = characters.slice(start, start + WIDTH).join("");
  return `${start > 0 ? "…" : ""}${shown}${characters.length > start + WIDTH ? "…" : ""}`;
}

/** Long values are cut around their first difference. */
function sides(before: unknown, after: unknown) {
  const [left = [], right = []] = [before, after].map((value) => [
    ...(value === null ? "(none)" : JSON.stringify(value)),
  ]);
  const differsAt = left.findIndex((character, index) => character !== right[index]);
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
  if (title) lines.push(printable(excerpt([...title])));
  if (removal) {
    const reason = removal.reason.toLowerCase().replace("_", " ");
    lines.push(paint("red", removal.canonicalId ? `${reason} of ${removal.canonicalId}` : reason));
  }
  for (const { field, before, after } of change.changes) {
    const [left, right] = sides(before, after);
    lines.push(`${printable(field)}: ${paint("red", left)} → ${paint("green", right)}`);
  }
  return lines.join("\n  ");
}
