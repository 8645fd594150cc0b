// What fields make of whole documents, within the request's budget.
import { getHeapStatistics } from "node:v8";
import { createContextCache } from "@pothos/core";
import { tooComplex } from "../access/limits.ts";
import { andThen, type MaybePromise } from "../cache/items.ts";
import { invalid } from "../errors.ts";
import { changesBetween, hashOf } from "../history/derived.ts";
import { loadLargeDocument } from "../history/large-document.ts";
import type { Version } from "../history/version.ts";
import { jsonBytes } from "../records/bounded-changes.ts";
import type { FieldChange } from "../records/diff.ts";
import { JsonText } from "../records/json-text.ts";
import type { RequestBudget } from "./budget.ts";
import type { Context } from "./context.ts";
import { versionsOf } from "./metering.ts";

/** Of the large rows' documents in one response. */
const MOST_DOCUMENT_BYTES = Math.floor(getHeapStatistics().heap_size_limit / 3);

const stateOf = createContextCache((_budget: RequestBudget) => ({
  values: new Map<string, unknown>(),
  room: MOST_DOCUMENT_BYTES,
}));

/** Works a value out once for a request, however many aliases ask for it. */
function once<Value>({ budget }: Context, name: string, bytes: number, work: () => MaybePromise<Value>) {
  const { values } = stateOf(budget);
  if (!values.has(name)) values.set(name, budget.compute(bytes, work));
  return values.get(name) as MaybePromise<Value>;
}

export function documentOf(context: Context, version: Version): MaybePromise<JsonText> {
  return (
    version.json ??
    once(context, `document ${version.version} ${version.recordId}`, version.size, async () => {
      const state = stateOf(context.budget);
      const text = await loadLargeDocument(context.readState.db, version, state.room);
      if (text === null) {
        throw tooComplex(
          `The document of ${version.recordId} does not fit this node's memory. Ask for one at a time, or raise ` +
            "Node's --max-old-space-size.",
        );
      }
      state.room -= text.length;
      return new JsonText(text);
    })
  );
}

export const contentHashOf = (context: Context, version: Version) =>
  once(context, `hash ${version.version} ${version.recordId}`, version.size, () =>
    hashOf(context.readState.db, version),
  );

/** What differs between two versions of a record, up to its `last`. */
export function diffOf(context: Context, last: Version, from: number, to: number): MaybePromise<FieldChange[]> {
  const { recordId } = last;
  const missing = [from, to].find((version) => version < 1 || version > last.version);
  if (missing !== undefined) throw invalid(`${recordId} has versions 1 to ${last.version}, and no version ${missing}.`);
  const loading = versionsOf(context, last).getMany([from, to].map((version) => ({ recordId, version })));
  return andThen(loading, (versions) => {
    const [before, after] = versions as [Version, Version];
    return once(context, `diff ${from} ${to} ${recordId}`, before.size + after.size, () => {
      const changes = changesBetween(context.readState.db, before, after);
      // Those of large rows hold values of their own, where others share them with the versions.
      return changes instanceof Promise
        ? changes.then((all) => context.budget.holdBytes(jsonBytes(all), all))
        : changes;
    });
  });
}
