import { diffWordsWithSpace } from "diff";
import { useMemo } from "preact/hooks";
import { isCatalogueSubject } from "../../records/document.ts";
import { type WordedChange, wordChanges } from "../../records/wording.ts";
import { numberText } from "../format.ts";
import type { DifferenceFragment } from "../generated/graphql.ts";
import { regionName } from "../names/regions.ts";

/** Longer values are shown as one text, with the words that changed marked in it. */
const SHORT = 80;
const CONTEXT = 90;

const shorten = (same: string) =>
  same.length > 3 * CONTEXT ? `${same.slice(0, CONTEXT)} … ${same.slice(-CONTEXT)}` : same;

/** Laying out megabytes of text would freeze the page. */
const LONGEST = 100_000;

const clip = (text: string) =>
  text.length > LONGEST ? `${text.slice(0, LONGEST)} … (${numberText(text.length - LONGEST)} more characters)` : text;

function Sides({ before, after, absent }: WordedChange) {
  const [left, right] = [clip(before), clip(after)];
  const isLong = Math.max(left.length, right.length) > SHORT;
  const words = isLong && !absent.length && diffWordsWithSpace(left, right, { maxEditLength: 200 });
  const sides = words ? (
    words.map(({ added, removed, value }) =>
      added ? <ins>{value}</ins> : removed ? <del>{value}</del> : shorten(value),
    )
  ) : (
    <>
      {absent.includes("before") ? <span class="faint">{left}</span> : <del>{left}</del>}
      <span class="faint"> → </span>
      {absent.includes("after") ? <span class="faint">{right}</span> : <ins>{right}</ins>}
    </>
  );
  // A long one scrolls, which the keyboard must be able to do.
  return <dd tabIndex={isLong ? 0 : undefined}>{sides}</dd>;
}

function withRegionNames(change: DifferenceFragment): DifferenceFragment {
  if (change.field !== "regions") return change;
  const named = (side: unknown) =>
    Array.isArray(side) ? side.map((code) => (regionName(code) ? `${regionName(code)} (${code})` : code)) : side;
  return { ...change, before: named(change.before), after: named(change.after) };
}

interface Props {
  changes: DifferenceFragment[];
  subject: string;
  /** The record's, after the changes. */
  currency?: string | null;
}

export const Differences = ({ changes, subject, currency }: Props) =>
  useMemo(
    () =>
      changes.length ? (
        <dl class="differences">
          {wordChanges(isCatalogueSubject(subject) ? changes.map(withRegionNames) : changes, { subject, currency }).map(
            (change) => (
              <div key={change.field}>
                <dt>{change.label}</dt>
                <Sides {...change} />
              </div>
            ),
          )}
        </dl>
      ) : null,
    [changes, subject, currency],
  );
