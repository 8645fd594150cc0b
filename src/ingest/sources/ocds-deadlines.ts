import { z } from "zod";
import type { Instant } from "../../records/time.ts";
import { many, optionalText } from "./reply.ts";
import { END_OF_DAY, instantIn } from "./values.ts";

const value = z.object({ date: optionalText, text: optionalText }).nullish();

export const amendment = z
  .object({
    description: optionalText,
    rationale: optionalText,
    unstructuredChanges: many(
      z.object({
        where: z.object({ section: optionalText, label: optionalText }).nullish(),
        relatedLot: z.unknown().optional(),
        oldValue: value,
        newValue: value,
      }),
    ),
  })
  .catch({ unstructuredChanges: [] });

type Amendment = z.output<typeof amendment>;
type Change = Amendment["unstructuredChanges"][number];

/** The section and the label of the deadline on the EU's standard forms. */
const DEADLINE_SECTION = /^(?:section )?IV\.2\.2\b/i;
const DEADLINE_LABEL =
  /(?:time limit|deadline) for (?:the )?(?:receipt|submission) of (?:tenders|requests|expressions)/i;
const NAMES_DEADLINE =
  /deadline|closing (?:date|time)|time limit for receipt|(?:submission|return) (?:date|time)|tender period/i;
const MOVES = /exten[ds]|postpon|chang|amend|revis|updat|moved|\bnew\b|\bnow\b/i;

const isOfDeadline = ({ where }: Change) =>
  DEADLINE_SECTION.test(where?.section?.trim() ?? "") || DEADLINE_LABEL.test(where?.label ?? "");

/** Public Contracts Scotland and Sell2Wales write noon in summer as `12:00:00Z`. */
const UK_TIME_AS_UTC = /^ocds-(?:r6ebe6|kuma6s)-/;

/** A time of a process. The standard requires an offset, so UTC is only a last resort. */
export const timeOf = (ocid: string, text: string, hourOfBareDate = END_OF_DAY) =>
  UK_TIME_AS_UTC.test(ocid)
    ? instantIn("Europe/London", text.replace(/Z$/, ""), hourOfBareDate)
    : instantIn("UTC", text, hourOfBareDate);

function instantOf(ocid: string, changed: Change["newValue"]): Instant | undefined {
  try {
    return changed?.date ? timeOf(ocid, changed.date) : undefined;
  } catch {
    return undefined;
  }
}

/** The words with which an amendment may move the deadline outside the field for it. */
const proseOf = ({ description, rationale, unstructuredChanges }: Amendment) =>
  [description, rationale, ...unstructuredChanges.map(({ newValue }) => newValue?.text)].find(
    (text) => text && NAMES_DEADLINE.test(text) && MOVES.test(text),
  ) ?? undefined;

/** A release's deadlines after its corrigenda, oldest first. `doubt` quotes one that could not be read with certainty. */
export function amendDeadlines(ocid: string, stated: Instant[], amendments: Amendment[]) {
  let deadlines = stated;
  let doubt: string | undefined;
  for (const amendment of amendments) {
    const changes = amendment.unstructuredChanges.filter(isOfDeadline);
    const [change] = changes;
    if (!change) {
      if (!stated.length) doubt = proseOf(amendment) ?? doubt;
      continue;
    }
    const [after, ...others] = new Set(changes.map(({ newValue }) => instantOf(ocid, newValue)));
    const before = instantOf(ocid, change.oldValue);
    doubt = changes.map(({ newValue }) => newValue?.text ?? newValue?.date ?? "no new value").join("; ");
    if (!after || others.length || changes.some(({ relatedLot }) => relatedLot)) continue;
    if (before && deadlines.includes(before)) deadlines = deadlines.map((end) => (end === before ? after : end));
    else if (!stated.length) deadlines = [after];
    // A later release may repeat an old corrigendum beside a deadline that has moved on.
    else if (deadlines.every((end) => end < after)) continue;
    // A date alone leaves the hour unknown.
    if (change.newValue?.date?.includes(":")) doubt = undefined;
  }
  return { deadlines, doubt };
}
