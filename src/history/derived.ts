import { invalid } from "../errors.ts";
import { boundChanges } from "../records/bounded-changes.ts";
import { diff, type FieldChange } from "../records/diff.ts";
import { contentHash } from "../records/hash.ts";
import type { Version } from "./version.ts";
import type { VersionSource } from "./version-store.ts";

// Worked out on first use, and cached for as long as the version is.
const hashes = new WeakMap<Version, string>();
const changes = new WeakMap<Version, FieldChange[]>();

export function hashOf(version: Version): string {
  const hash = hashes.get(version) ?? contentHash(version.subject, version.document);
  hashes.set(version, hash);
  return hash;
}

/** What a version changed. It needs no event, so it is there as soon as the version is. */
export function changesOf(store: VersionSource, version: Version): FieldChange[] | Promise<FieldChange[]> {
  if (version.version === 1) return [];
  return (
    changes.get(version) ??
    diffVersions(store, version, version.version - 1, version.version).then((found) => {
      changes.set(version, found);
      return found;
    })
  );
}

/** What differs between two versions of a record, up to its `last`. */
export async function diffVersions(store: VersionSource, last: Version, from: number, to: number) {
  const { recordId, subject } = last;
  const missing = [from, to].find((version) => version < 1 || version > last.version);
  if (missing !== undefined) throw invalid(`${recordId} has versions 1 to ${last.version}, and no version ${missing}.`);
  const [before, after] = (await store.getMany([from, to].map((version) => ({ recordId, version })))) as [
    Version,
    Version,
  ];
  return boundChanges(diff(subject, before.document, after.document));
}
