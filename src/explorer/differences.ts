import { diffWordsWithSpace } from "diff";
import { h } from "preact";
import { useMemo } from "preact/hooks";
import { valueText } from "./format.ts";
import type { StepFragment } from "./generated/graphql.ts";
import { tags } from "./tags.ts";

const { dd, del, div, dl, dt, ins, span } = tags;

type FieldChange = StepFragment["changes"][number];

/** Longer values are shown as one text, with the words that changed marked in it. */
const SHORT = 80;
const CONTEXT = 90;

const shorten = (same: string) =>
  same.length > 3 * CONTEXT ? `${same.slice(0, CONTEXT)} … ${same.slice(-CONTEXT)}` : same;

/** Laying out megabytes of text would freeze the page. */
const LONGEST = 100_000;

const clip = (text: string) =>
  text.length > LONGEST
    ? `${text.slice(0, LONGEST)} … (${(text.length - LONGEST).toLocaleString()} more characters)`
    : text;

function sides({ before, after, omitted }: FieldChange) {
  // Such as two times within one minute.
  const show = valueText(before) === valueText(after) ? JSON.stringify : valueText;
  const [left, right] = [clip(show(before)), clip(show(after))];
  const isProse = before !== null && after !== null && Math.max(left.length, right.length) > SHORT;
  const words = isProse && diffWordsWithSpace(left, right, { maxEditLength: 200 });
  if (words)
    return words.map(({ added, removed, value }) =>
      added ? ins("", value) : removed ? del("", value) : shorten(value),
    );
  const absent = (side: "BEFORE" | "AFTER") => span("faint", omitted?.includes(side) ? "too large to send" : "none");
  return [
    before === null ? absent("BEFORE") : del("", left),
    span("arrow", " → "),
    after === null ? absent("AFTER") : ins("", right),
  ];
}

function Difference(change: FieldChange) {
  return div(
    "",
    dt("", change.field),
    dd("", ...useMemo(() => sides(change), [change.before, change.after, change.omitted])),
  );
}

export const differences = (changes: FieldChange[]) =>
  changes.length > 0 &&
  dl(
    "differences",
    changes.map((change) => h(Difference, { key: change.field, ...change })),
  );
