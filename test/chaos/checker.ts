// Imports nothing of Tidemark's, so that a fault there cannot excuse itself here.
import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";

/** One record, as a transaction left it. Every write has a title of its own, which a removal repeats. */
export interface Write {
  id: string;
  title: string;
  removed: boolean;
  /** Drawn while the row was locked, so it orders the writes of one record. */
  rank: number;
  /** Only in the tracked table, whose values are the title padded with dots to these lengths. */
  lengths?: Record<string, number | null>;
}

export interface Commit {
  writes: Write[];
  /** `unknown` if the answer was lost and nothing else tells: then all of it must be in the feed, or none. */
  outcome: "committed" | "aborted" | "unknown";
}

export interface Seen extends Omit<Write, "rank"> {
  seq: number;
  version: number;
  /** Only for the tracked table. Each value is given by `fingerprint`. */
  changes?: { field: string; before: string | null; after: string | null; omitted: string[] | null }[];
}

export interface Evidence {
  commits: Commit[];
  /** What each reader of the feed got, in order. With `source`, it asked for that source alone. */
  readers: { name: string; source?: string; events: Seen[] }[];
  /** Of the catalogue, or with `isTracked` of the tracked table. */
  digests: { name: string; digest: string; isTracked?: boolean }[];
}

const keyOf = ({ id, title, removed }: Omit<Write, "rank">) => `${id} ${title} ${removed}`;

const sortingKeys = (_: string, value: unknown) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** The digest as documented, for documents of ASCII text alone. */
export function digestOf(records: [id: string, document: object][]): string {
  const lines = records.map(([id, document]) => `${id}\t${hash("sha256", JSON.stringify(document, sortingKeys))}\n`);
  return hash("sha256", lines.sort().join(""));
}

export const fingerprint = (value: string | null) => value && hash("sha256", value);

const MAX_CHANGES_BYTES = 16_000_000;

type Versioned = Write & { version: number; previous?: Write };

function valuesOf({ title, lengths }: Write): Record<string, string | null> {
  const padded = Object.entries(lengths ?? {}).map(([field, length]) => [field, length && title.padEnd(length, ".")]);
  return { ...Object.fromEntries(padded), title };
}

/** The changes as documented: every field that differs, without the largest values until the rest fit. */
function expectedChanges({ previous, ...write }: Versioned): Seen["changes"] {
  if (!previous || write.removed) return [];
  const values = { before: valuesOf(previous), after: valuesOf(write) };
  const changes = Object.keys(values.after)
    .filter((field) => values.before[field] !== values.after[field])
    .map((field) => ({
      field,
      before: values.before[field],
      after: values.after[field],
      omitted: undefined as string[] | undefined,
    }));
  const sides = changes.flatMap((change) => (["before", "after"] as const).map((side) => ({ change, side })));
  for (const { change, side } of sides.sort(
    (a, b) => (b.change[b.side]?.length ?? 0) - (a.change[a.side]?.length ?? 0),
  )) {
    if (JSON.stringify(changes).length <= MAX_CHANGES_BYTES) break;
    change[side] = null;
    change.omitted = [...(change.omitted ?? []), side].sort().reverse();
  }
  return changes.map(({ field, before, after, omitted }) => ({
    field,
    before: fingerprint(before),
    after: fingerprint(after),
    omitted: omitted?.map((side) => side.toUpperCase()) ?? null,
  }));
}

function documentOf(write: Write): [string, object] {
  const { id, title, lengths } = write;
  return [
    id,
    lengths ? { id: Number(id.split(":")[1]), ...valuesOf(write) } : { id, status: "open", titles: { en: title } },
  ];
}

/** Each write that must be in the feed, with the version that it must have there. */
function expectedWrites({ commits, readers }: Evidence) {
  const seen = new Set(readers.flatMap(({ events }) => events.map(keyOf)));
  const happened = ({ outcome, writes }: Commit) =>
    outcome === "committed" || (outcome === "unknown" && writes.some((write) => seen.has(keyOf(write))));
  const last = new Map<string, Versioned>();
  const all = new Map<string, Versioned & Pick<Seen, "changes">>();
  const writes = commits.filter(happened).flatMap(({ writes }) => writes);
  for (const write of writes.sort((a, b) => a.rank - b.rank)) {
    const previous = last.get(write.id);
    const versioned = { ...write, version: (previous?.version ?? 0) + 1, previous };
    last.set(write.id, versioned);
    all.set(keyOf(write), { ...versioned, changes: write.lengths && expectedChanges(versioned) });
  }
  return { all, live: [...last.values()].filter(({ removed }) => !removed) };
}

export function check(evidence: Evidence) {
  const { all, live } = expectedWrites(evidence);
  const keyAtSeq = new Map<number, string>();
  const readers = evidence.readers.map(({ name, source, events }) => {
    const isWanted = ({ id }: { id: string }) => !source || id.startsWith(`${source}:`);
    const tally = { name, got: events.length, lost: 0, repeated: 0, outOfOrder: 0, invented: 0 };
    const got = new Set<string>();
    const versions = new Map<string, number>();
    let seq = 0;
    for (const event of events) {
      const key = keyOf(event);
      const write = all.get(key);
      if (!keyAtSeq.has(event.seq)) keyAtSeq.set(event.seq, key);
      if (!write || !isWanted(write) || !isDeepStrictEqual(event.changes, write.changes)) tally.invented++;
      else if (got.has(key)) tally.repeated++;
      else {
        const followsOn = source ? event.seq > seq : event.seq === seq + 1;
        const inPlace = event.version === write.version && write.version > (versions.get(event.id) ?? 0);
        if (!followsOn || !inPlace || keyAtSeq.get(event.seq) !== key) tally.outOfOrder++;
        versions.set(event.id, write.version);
      }
      got.add(key);
      seq = Math.max(seq, event.seq);
    }
    for (const [key, write] of all) if (isWanted(write) && !got.has(key)) tally.lost++;
    return tally;
  });
  const digest = digestOf(live.filter(({ lengths }) => !lengths).map(documentOf));
  const trackedDigest = digestOf(live.filter(({ lengths }) => lengths).map(documentOf));
  const digests = evidence.digests.map(({ name, isTracked, digest: copy }) => ({
    name,
    equal: copy === (isTracked ? trackedDigest : digest),
  }));
  const pastLimit = [...all.values()].filter(({ changes }) => changes?.some(({ omitted }) => omitted)).length;
  const isSound =
    readers.every(({ lost, repeated, outOfOrder, invented }) => lost + repeated + outOfOrder + invented === 0) &&
    digests.every(({ equal }) => equal);
  return { events: all.size, records: live.length, pastLimit, digest, readers, digests, isSound };
}
