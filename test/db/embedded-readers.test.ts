import { rm, writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { openDatabase } from "../../src/db/database.ts";
import { prepareLayout } from "../../src/db/embedded/layout.ts";
import { ReadStateTracker } from "../../src/feed/state/tracker.ts";
import { retitle, startEmbedded, TITLE, whileHeld } from "./embedded-held.ts";

const readiness = async (url: string) => (await fetch(new URL("/readyz", url))).status;

test("an open transaction holds up neither cached reads nor /readyz, even just after a commit", async () => {
  const tidemark = await startEmbedded();
  await tidemark.query(TITLE);
  await whileHeld(tidemark, "UPDATE tidemark.subsidy SET issuer = 'X' WHERE id = 'test:b'", async () => {
    for (let round = 0; round < 3; round++) {
      expect(await tidemark.query(TITLE)).toEqual({ subsidy: { title: "Call a" } });
      expect(await readiness(tidemark.url)).toBe(200);
    }
  });
});

test("nor does a statement that is still running", async () => {
  const tidemark = await startEmbedded();
  await tidemark.query(TITLE);
  const holder = await tidemark.session();
  const signal = `${tidemark.db.settings.dataDir}/postgres/go-on`;
  await holder.query("BEGIN");
  const running = holder.query("DO $$ BEGIN WHILE pg_stat_file('go-on', true) IS NULL LOOP END LOOP; END $$");
  for (let round = 0; round < 20; round++) {
    expect(await tidemark.query(TITLE)).toEqual({ subsidy: { title: "Call a" } });
    expect(await readiness(tidemark.url)).toBe(200);
  }
  await writeFile(signal, "");
  await running;
  await holder.query("COMMIT");
});

test("no read is older than a commit that its caller has seen, however that was made", async () => {
  const tidemark = await startEmbedded();
  const writer = await tidemark.session();
  const ways = [
    (write: string) => [write],
    (write: string) => ["BEGIN", write, "COMMIT"],
    (write: string) => [`SET synchronous_commit = off; ${write}`],
    (write: string) => [`DO $$ BEGIN ${write}; COMMIT; END $$`],
    (write: string) => ["BEGIN", write, "COMMIT AND CHAIN"],
    (write: string) => [`BEGIN; ${write}; END; BEGIN`],
  ];
  for (const [index, way] of [...ways, ...ways].entries()) {
    await tidemark.query(TITLE);
    for (const statement of way(retitle(`Title ${index}`))) await writer.query(statement);
    const read = tidemark.query(TITLE);
    // Time for a stale answer to arrive while a transaction is still open.
    await Promise.race([read, sleep(50)]);
    await writer.query("ROLLBACK");
    expect(await read).toEqual({ subsidy: { title: `Title ${index}` } });
  }
});

test("a host that answers no standing queries is read in the ordinary way", async () => {
  const tidemark = await startEmbedded();
  await rm((await prepareLayout(tidemark.db.settings.dataDir)).standingSocket);
  const db = await openDatabase(tidemark.db.settings);
  const readStates = new ReadStateTracker(db, 1_000_000, db.control);
  const { head } = await readStates.fresh();
  await tidemark.sql(retitle("New"));
  expect((await readStates.fresh()).head.seq).toBe(head.seq + 1);
  await db.close();
});
