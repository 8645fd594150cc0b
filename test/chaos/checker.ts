// Imports nothing of Tidemark's, so that a fault there cannot excuse itself here.
import { hash } from "node:crypto";

/** One record, as a transaction left it. Every write has a title of its own, which a removal repeats. */
export interface Write {
  id: string;
  title: string;
  removed: boolean;
  /** Drawn while the row was locked, so it orders the writes of one record. */
  rank: number;
}

export interface Commit {
  writes: Write[];
  /** `unknown` if the answer was lost and nothing else tells: then all of it must be in the feed, or none. */
  outcome: "committed" | "aborted" | "unknown";
}

export interface Seen extends Omit<Write, "rank"> {
  seq: number;
  version: number;
}

export interface Evidence {
  commits: Commit[];
  /** What each reader of the feed got, in order. With `source`, it asked for that source alone. */
  readers: { name: string; source?: string; events: Seen[] }[];
  digests: { name: string; digest: string }[];
}

const keyOf = ({ id, title, removed }: Omit<Write, "rank">) => `${id} ${title} ${removed}`;

const sortingKeys = (_: string, value: unknown) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** The digest as documented, for documents of ASCII text alone. */
export function digestOf(documents: { id: string }[]): string {
  const lines = documents.map(
    (document) => `${document.id}\t${hash("sha256", JSON.stringify(document, sortingKeys))}\n`,
  );
  return hash("sha256", lines.sort().join(""));
}

/** Each write that must be in the feed, with the version that it must have there. */
function expectedWrites({ commits, readers }: Evidence) {
  const seen = new Set(readers.flatMap(({ events }) => events.map(keyOf)));
  const happened = ({ outcome, writes }: Commit) =>
    outcome === "committed" || (outcome === "unknown" && writes.some((write) => seen.has(keyOf(write))));
  const last = new Map<string, Write & { version: number }>();
  const all = new Map<string, Write & { version: number }>();
  const writes = commits.filter(happened).flatMap(({ writes }) => writes);
  for (const write of writes.sort((a, b) => a.rank - b.rank)) {
    const versioned = { ...write, version: (last.get(write.id)?.version ?? 0) + 1 };
    last.set(write.id, versioned);
    all.set(keyOf(write), versioned);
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
      if (!write || !isWanted(write)) tally.invented++;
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
  const digest = digestOf(live.map(({ id, title }) => ({ id, status: "open", titles: { en: title } })));
  const digests = evidence.digests.map((copy) => ({ name: copy.name, equal: copy.digest === digest }));
  const isSound =
    readers.every(({ lost, repeated, outOfOrder, invented }) => lost + repeated + outOfOrder + invented === 0) &&
    digests.every(({ equal }) => equal);
  return { events: all.size, records: live.length, digest, readers, digests, isSound };
}
