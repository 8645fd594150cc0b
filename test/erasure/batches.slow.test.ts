import { describe, expect, test } from "vitest";
import { erase } from "../../src/erasure/erase.ts";
import { liftErasure, readErasures } from "../../src/erasure/log.ts";
import { publishPending } from "../../src/feed/publish/publish.ts";
import { actingAs } from "../../src/history/writer.ts";
import { revertRecord } from "../../src/revert/revert.ts";
import { reconcileAltered } from "../../src/tracking/reconcile.ts";
import { trackingStatus } from "../../src/tracking/status.ts";
import { track } from "../../src/tracking/track.ts";
import { startTracking, startUnserved } from "../tracking/tracked.ts";
import { eraseIn, mirrorOf, SECRET, servedText, tablesHolding } from "./erasing.ts";

const SUBJECT = "public.users";
const ROWS = 1_100;
/** In the last of three batches, which go by the order of ids as text. */
const LATE = `${SUBJECT}:999`;
const USERS = `CREATE TABLE users (id int PRIMARY KEY, name text, email text);
  INSERT INTO users SELECT n, 'Name', '${SECRET}' FROM generate_series(1, ${ROWS}) n`;
const COLUMN = { subject: SUBJECT, fields: ["email"] };
const IGNORING = { table: "users", ignore: ["email"] };

/** Makes the second batch fail, as if the command were killed there. */
const INTERRUPT = `CREATE TRIGGER interrupt BEFORE UPDATE ON tidemark.redaction FOR EACH ROW
  WHEN (OLD.last_record_id <> '') EXECUTE FUNCTION tidemark.refuse('interrupted')`;
const RESUME = "DROP TRIGGER interrupt ON tidemark.redaction";

type Unserved = Awaited<ReturnType<typeof startUnserved>>;

const eventsHolding = ({ db }: Unserved) =>
  db.query("SELECT seq FROM tidemark.event WHERE strpos(changes::text, $1) > 0", [SECRET]);
const isPublic = async ({ db }: Unserved) =>
  (await db.query("SELECT FROM tidemark.subject WHERE name = $1 AND public", [SUBJECT])).length > 0;

describe.each([
  ["erased", (t: Pick<Unserved, "db">) => eraseIn(t, COLUMN), "tester"],
  ["column_ignored", ({ db }: Pick<Unserved, "db">) => track(actingAs(db, { actor: "owner" }), [IGNORING]), "owner"],
])("a column of many rows that is %s", (cause, takeOut, actor) => {
  test("leaves warm caches and mirrors", async () => {
    const t = await startTracking(USERS, { table: "users", public: true });
    const pass = mirrorOf(t, SUBJECT, {});
    await pass();
    expect(await servedText(t, SUBJECT, [LATE])).toContain(SECRET);
    await takeOut(t);
    expect(await servedText(t, SUBJECT, [LATE])).not.toContain(SECRET);
    expect(JSON.stringify(await pass())).not.toContain(SECRET);
  });

  test("goes in batches, between which rows are written, and is finished after an interruption", async () => {
    const t = await startUnserved(USERS, { table: "users", public: true });
    await t.db.query(INTERRUPT);
    await expect(takeOut(t)).rejects.toThrow("interrupted");
    expect(await trackingStatus(t.db)).toContainEqual(
      expect.objectContaining({ needsAttention: true, state: expect.stringContaining("hidden or erased column") }),
    );
    await expect(revertRecord(t.db, LATE, 1)).rejects.toThrow("being taken out");

    await t.db.query("UPDATE users SET name = 'New' WHERE id = 999");
    await publishPending(t.db);
    expect((await t.documents(LATE)).at(-1)).toEqual({ id: 999, name: "New" });
    expect(await eventsHolding(t)).toEqual([]);

    await t.db.query(RESUME);
    expect(await reconcileAltered(t.db)).toEqual([]);
    expect(await t.db.query("SELECT FROM tidemark.version WHERE document ? 'email'")).toEqual([]);
    expect(await eventsHolding(t)).toEqual([]);
    expect(await tablesHolding(t)).toEqual(cause === "erased" ? [] : ["version"]);
    expect(await t.db.query("SELECT DISTINCT actor FROM tidemark.version WHERE cause = $1", [cause])).toEqual([
      { actor },
    ]);
    expect(await trackingStatus(t.db, { verify: true })).toMatchObject([{ needsAttention: false }]);
  });
});

test("the log counts every batch, as a dry run does, and says while an erasure is unfinished", async () => {
  const t = await startUnserved(USERS, "users");
  const db = actingAs(t.db, { actor: "tester", reason: "request 1" });
  expect(await erase(db, COLUMN, { dryRun: true })).toMatchObject({ versions: ROWS });
  await db.query(INTERRUPT);
  await expect(erase(db, COLUMN)).rejects.toThrow("tidemark tick");
  const [begun] = await readErasures(db);
  expect(begun).toMatchObject({ finished: false, versions: 500 });
  await expect(liftErasure(db, String(begun?.id))).rejects.toThrow("has not finished");
  await db.query(RESUME);
  await reconcileAltered(t.db);
  expect(await readErasures(db)).toMatchObject([{ finished: true, versions: ROWS }]);
});

test("a table that is made public stays private until the column is hidden", async () => {
  const t = await startUnserved(USERS, "users");
  const publish = () => track(t.db, [{ ...IGNORING, public: true }], { includingHistory: true });
  await t.db.query(INTERRUPT);
  await expect(publish()).rejects.toThrow("interrupted");
  expect(await isPublic(t)).toBe(false);
  await t.db.query(RESUME);
  await publish();
  expect(await isPublic(t)).toBe(true);
  expect(await t.db.query("SELECT FROM tidemark.version WHERE document ? 'email'")).toEqual([]);
});
