import type { Stats } from "node:fs";
import type { JsonObject, RecordFilter } from "../client/index.ts";
import { invalid } from "../errors.ts";
import { canonicalJson } from "../records/content.ts";
import { hashFile, textIfAny } from "./files.ts";

export interface Origin {
  url: string;
  subject: string;
  filter: RecordFilter;
  where?: JsonObject;
}

export interface Contents {
  size: number;
  sha256: string;
}

export interface Copy extends Contents {
  mtimeMs: number;
  cursor: string | null;
}

export interface State extends Origin {
  /** Written just before the file is replaced, so it names the new copy and the old: a kill may leave either. */
  copies: Copy[];
  /** How far a first copy has come. */
  draft?: Contents & { cursor: string };
}

/** Undefined when there is none, or none that can be read. */
export async function readState(path: string): Promise<State | undefined> {
  const text = await textIfAny(path);
  try {
    const state = JSON.parse(text ?? "");
    return Array.isArray(state.copies) && state.filter ? state : undefined;
  } catch {
    return undefined;
  }
}

/** Equal for two origins that select the same records, in whatever order their values were typed. */
export function selectionOf({ subject, filter, where }: Origin) {
  const fields = Object.entries(filter).map(([name, value]) => [name, Array.isArray(value) ? value.toSorted() : value]);
  return canonicalJson({ subject, filter: Object.fromEntries(fields), where });
}

export function checkSameSelection(copy: string, made: Origin, wanted: Origin): void {
  if (selectionOf(made) === selectionOf(wanted)) return;
  throw invalid(`${copy} was made with ${selectionOf(made)}. Use the same options, name another copy, or delete it.`);
}

/** For a copy that is about to be replaced whole, which a mistyped URL must not cause. */
export function checkSameServer(copy: string, copiedFrom: string | undefined, url: string): void {
  if (!copiedFrom || copiedFrom === url) return;
  const made = `${copy} is a copy of ${copiedFrom}, and ${url} does not know its cursor`;
  throw invalid(`${made}. Check the URL, or delete the copy to start afresh.`);
}

/** Which of the copies the file is. It is read only if its time has changed, as it does in a backup or a cache. */
export async function identify(path: string, { size, mtimeMs }: Stats, copies: Copy[]): Promise<Copy | undefined> {
  const candidates = copies.filter((copy) => copy.size === size);
  const untouched = candidates.filter((copy) => copy.mtimeMs === mtimeMs);
  if (untouched.length === 1 || candidates.length === 0) return untouched[0];
  const sha256 = (await hashFile(path)).digest("hex");
  const copy = candidates.find((candidate) => candidate.sha256 === sha256);
  return copy && { ...copy, mtimeMs };
}
