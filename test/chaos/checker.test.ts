import { expect, test } from "vitest";
import { type Commit, check, digestOf, fingerprint, type Seen } from "./checker.ts";

const write = (id: string, title: string, rank: number) => ({ id, title, rank, removed: false });
const WRITES = {
  a: { ...write("s:1", "a", 1), version: 1 },
  b: { ...write("s:1", "b", 2), version: 2 },
  c: { ...write("s:2", "c", 3), version: 1 },
  x: { ...write("s:3", "x", 4), version: 1 },
  u: { ...write("s:4", "u", 5), version: 1 },
  v: { ...write("s:5", "v", 6), version: 1 },
};
const commits: Commit[] = [
  { outcome: "committed", writes: [WRITES.b, WRITES.c] },
  { outcome: "committed", writes: [WRITES.a] },
  { outcome: "aborted", writes: [WRITES.x] },
  { outcome: "unknown", writes: [WRITES.u, WRITES.v] },
];

/** Each reader is a list such as `1a 2b`: seq, then write. */
function faultsOf(...readers: string[]) {
  const eventsOf = (text: string) =>
    text.split(" ").map(([seq, name]) => ({ ...WRITES[name as "a"], seq: Number(seq) }));
  const verdict = check({
    commits,
    readers: readers.map((text) => ({ name: text, events: eventsOf(text) })),
    digests: [],
  });
  const { name, got, ...tally } = verdict.readers.at(-1) as (typeof verdict.readers)[number];
  const found = Object.entries(tally).flatMap(([kind, count]) => (count ? [kind] : []));
  expect(verdict.isSound).toBe(found.length === 0);
  return found;
}

test.each([
  ["an unanswered commit that is absent", ["1a 2b 3c"], []],
  ["an unanswered commit that is whole", ["1a 2b 3c 4u 5v"], []],
  ["half an unanswered commit", ["1a 2b 3c 4u"], ["lost"]],
  ["an unanswered commit that only another reader got", ["1a 2b 3c 4u 5v", "1a 2b 3c"], ["lost"]],
  ["a loss that leaves no gap", ["1a 2b"], ["lost"]],
  ["a repeated delivery", ["1a 2b 2b 3c"], ["repeated"]],
  ["a repeated publication", ["1a 2b 3b 4c"], ["repeated"]],
  ["swapped deliveries", ["1a 3c 2b"], ["outOfOrder"]],
  ["swapped versions", ["1b 2a 3c"], ["outOfOrder"]],
  ["a gap", ["1a 2b 4c"], ["outOfOrder"]],
  ["readers that disagree", ["1a 2b 3c", "1a 2c 3b"], ["outOfOrder"]],
  ["a rolled-back write", ["1a 2b 3c 4x"], ["invented"]],
])("the checker judges %s", (_, readers, faults) => {
  expect(faultsOf(...readers)).toEqual(faults);
});

test("the checker tells a stale copy from an exact one", () => {
  const copy = (name: string) => ({
    name,
    digest: digestOf(
      Object.entries({ "s:2": "c", "s:1": name }).map(([id, en]) => [id, { titles: { en }, status: "open", id }]),
    ),
  });
  expect(check({ commits, readers: [], digests: [copy("a"), copy("b")] })).toMatchObject({
    digests: [{ equal: false }, { equal: true }],
    isSound: false,
  });
});

test("the checker tells which large values an event must carry, and which it must omit", () => {
  const writes = [9_000_000, 8_000_000].map((a, rank) => ({ ...write("t:1", `w${rank}`, rank), lengths: { a } }));
  const isSound = (change: Partial<NonNullable<Seen["changes"]>[number]>) => {
    const changes = [
      { field: "a", before: null, after: fingerprint("w1".padEnd(8_000_000, ".")), omitted: ["BEFORE"], ...change },
      { field: "title", before: fingerprint("w0"), after: fingerprint("w1"), omitted: null },
    ];
    const events = writes.map((made, index) => ({
      ...made,
      seq: index + 1,
      version: index + 1,
      changes: index ? changes : [],
    }));
    return check({ commits: [{ outcome: "committed", writes }], readers: [{ name: "r", events }], digests: [] })
      .isSound;
  };
  const wrong = [{ omitted: null }, { after: fingerprint("w1") }, { after: null, omitted: ["BEFORE", "AFTER"] }];
  expect([{}, ...wrong].map(isSound)).toEqual([true, false, false, false]);
});
