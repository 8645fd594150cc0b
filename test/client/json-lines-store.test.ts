import {
  appendFileSync,
  chmodSync,
  existsSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { JsonLinesStore } from "../../src/mirror/json-lines-store.ts";
import { scratchFolder } from "./scratch.ts";

const ORIGIN = { url: "http://localhost:4000/graphql", subject: "subsidy", filter: { regions: ["a", "b"] } };

const record = (id: string, title = id) => ({ id, document: { titles: { en: title }, id } });

async function using<Result>(path: string, use: (store: JsonLinesStore) => Result, origin: object = {}) {
  const store = new JsonLinesStore(path, { ...ORIGIN, ...origin });
  try {
    await store.open();
    return await use(store);
  } finally {
    await store.close();
  }
}

async function copyOf(...ids: string[]) {
  const path = join(scratchFolder(), "copy.jsonl");
  await using(path, async (store) => {
    await store.upsert(ids.map((id) => record(id)));
    await store.saveCursor("c1", true);
  });
  return path;
}

const cursorOf = (path: string, origin?: object) => using(path, (store) => store.loadCursor(), origin);

const idsIn = (path: string) =>
  readFileSync(path, "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line).id)
    .sort();

test("a pass replaces and removes records whatever their ids hold, and keeps the file's mode", async () => {
  const path = await copyOf('s:"quoted"', "s:back\\", "s:line\u2028break", "s:kept");
  chmodSync(path, 0o600);
  await using(path, async (store) => {
    await store.upsert([record('s:"quoted"', "new")]);
    store.delete(["s:back\\", "s:never-held"]);
    await store.saveCursor("c2", true);
  });
  expect(idsIn(path)).toEqual(['s:"quoted"', "s:kept", "s:line\u2028break"]);
  expect(readFileSync(path, "utf8")).toContain('"new"');
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test("a tracked row keeps its record id beside a document with an id of its own", async () => {
  const path = join(scratchFolder(), "votes.jsonl");
  const row = { id: 'public.votes:["PA1","V2"]', document: { id: 7 } };
  const listed: unknown[] = [];
  const roundTrip = async (store: JsonLinesStore) => {
    await store.upsert([row]);
    await store.saveCursor("c1", true);
    for await (const held of store.list()) listed.push(held);
  };
  await using(path, roundTrip, { subject: "public.votes" });
  expect(listed).toEqual([row]);
});

test("an interrupted first copy resumes from its last page, without what was written after it", async () => {
  const path = join(scratchFolder(), "copy.jsonl");
  await using(path, async (store) => {
    await store.upsert([record("s:1")]);
    await store.saveCursor("page1", false);
    await store.upsert([record("s:2")]);
  });
  expect(existsSync(path)).toBe(false);
  await using(path, async (store) => {
    expect(store.loadCursor()).toBe("page1");
    await store.upsert([record("s:2")]);
    await store.saveCursor("c1", true);
  });
  expect(idsIn(path)).toEqual(["s:1", "s:2"]);
});

test("a damaged draft is not resumed", async () => {
  const path = join(scratchFolder(), "copy.jsonl");
  await using(path, async (store) => {
    await store.upsert([record("s:1")]);
    await store.saveCursor("page1", false);
  });
  writeFileSync(`${path}.tidemark/draft`, "{");
  expect(await cursorOf(path)).toBeUndefined();
});

test("a kill between saving the state and replacing the file leaves the old copy with the old cursor", async () => {
  const path = await copyOf("s:1");
  const old = readFileSync(path);
  await using(path, async (store) => {
    await store.upsert([record("s:1", "s:2")]);
    await store.saveCursor("c2", true);
  });
  expect(await cursorOf(path)).toBe("c2");
  writeFileSync(path, old);
  utimesSync(path, 1, 1);
  expect(await cursorOf(path)).toBe("c1");
});

test("refuses a file that it did not make, or that was edited, and leaves it alone", async () => {
  const foreign = join(scratchFolder(), "thesis.txt");
  writeFileSync(foreign, "Chapter 1");
  await expect(cursorOf(foreign)).rejects.toThrow("is not a copy as tidemark mirror left it");
  expect(readFileSync(foreign, "utf8")).toBe("Chapter 1");
  expect(existsSync(`${foreign}.tidemark`)).toBe(false);
  await expect(cursorOf(scratchFolder())).rejects.toThrow("is not a copy");

  const path = await copyOf("s:1");
  const editDuringPass = using(path, async (store) => {
    await store.upsert([record("s:2")]);
    appendFileSync(path, "mine\n");
    await store.saveCursor("c2", true);
  });
  await expect(editDuringPass).rejects.toThrow("is not a copy");
  await expect(cursorOf(path)).rejects.toThrow("is not a copy");
  expect(readFileSync(path, "utf8")).toContain("mine");
});

test("refuses a path that cannot be a file", async () => {
  const folder = scratchFolder();
  await expect(cursorOf(`${folder}/new/`)).rejects.toThrow("needs a file name");
  await expect(cursorOf(`${folder}/missing/copy.jsonl`)).rejects.toThrow("Check that its folder exists");
});

test("is bound to its subject and filter until the file is deleted", async () => {
  const path = await copyOf("s:1");
  expect(await cursorOf(path, { filter: { regions: ["b", "a"], topics: undefined } })).toBe("c1");
  await expect(cursorOf(path, { filter: {} })).rejects.toThrow('was made with {"filter":{"regions":["a","b"]}');
  await expect(cursorOf(path, { subject: "notice" })).rejects.toThrow("was made with");
  rmSync(path);
  expect(await cursorOf(path, { subject: "notice" })).toBeUndefined();
});

test("follows a server to a new address, but does not start over from another server", async () => {
  const path = await copyOf("s:1");
  const moved = { url: "http://localhost:4001/graphql" };
  await expect(using(path, (store) => store.saveCursor(null, false), moved)).rejects.toThrow("Check the URL");
  await using(path, (store) => store.saveCursor("c2", true), moved);
  await using(path, (store) => store.saveCursor(null, false), moved);
  expect(await cursorOf(path, moved)).toBeNull();
});

test("of several that open one file at once, one gets it", async () => {
  const path = await copyOf("s:1");
  const stores = Array.from({ length: 5 }, () => new JsonLinesStore(path, ORIGIN));
  for (const store of stores) onTestFinished(() => store.close());
  const outcomes = await Promise.all(stores.map((store) => store.open().catch((error) => error.message)));
  expect(outcomes.filter(Boolean)).toEqual(Array(4).fill(expect.stringContaining("Another tidemark mirror")));
});
