import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../src/db/database.ts";
import { takeInInbox } from "../../src/history/inbox.ts";
import { readSettings } from "../../src/settings.ts";
import { reconcileAltered } from "../../src/tracking/reconcile.ts";
import { trackingStatus } from "../../src/tracking/status.ts";
import { track } from "../../src/tracking/track.ts";
import { createTestDatabase, hasPostgres } from "../support/postgres.ts";
import { unpack } from "../upgrade/fixture.ts";
import { createRole, scratchFolder } from "./tracked.ts";

/** What 4f45470 stored, not yet migrated. It tracked bills, signatures and notes, and once drafts. */
async function released() {
  const database = await createTestDatabase();
  onTestFinished(database.drop);
  const url = database.url as string;
  async function session(as = url) {
    const client = new pg.Client(as);
    await client.connect();
    onTestFinished(() => client.end());
    return client;
  }
  async function upgrade(as = url) {
    const db = await openDatabase(readSettings({ DATABASE_URL: as }));
    onTestFinished(() => db.close());
    return db;
  }
  const admin = await session();
  const sql = async (text: string): Promise<any[]> => [await admin.query(text)].flat().at(-1)!.rows;

  /** Restores it, as the administrator or as a role that then owns everything. */
  async function restore(owner?: { name: string; url: string }) {
    if (owner) await sql(`ALTER DATABASE ${admin.database} OWNER TO ${owner.name}`);
    await unpack("4f45470", await scratchFolder(), owner?.url ?? url);
  }
  const last = async (id: string) =>
    (
      await sql(`SELECT document, removal FROM tidemark.version WHERE record_id = 'public.${id}' ORDER BY version DESC`)
    )[0];
  return { sql, session, upgrade, restore, last, env: { DATABASE_URL: url } };
}

describe.skipIf(!hasPostgres)("tables that 4f45470 tracked", () => {
  test("are upgraded although one was altered, one is gone and one has lost its key", async () => {
    const t = await released();
    await t.restore();
    await t.sql(`ALTER TABLE bills DROP tags, ALTER budget TYPE text, ADD password_hash text DEFAULT 'invented';
      DROP TABLE signatures; ALTER TABLE notes DROP code`);
    const db = await t.upgrade();
    await t.sql(
      "UPDATE bills SET title = 'Upgraded', source_hash = 'z' WHERE id = 1; UPDATE notes SET body = 'Unseen'",
    );
    expect(await reconcileAltered(db)).toEqual([expect.stringMatching(/public.notes .*key is no longer unique/)]);
    expect(Object.keys((await t.last("bills:3")).document).sort()).toEqual([
      "budget",
      "details",
      "id",
      "scan",
      "tabled_at",
      "title",
    ]);
    expect((await t.last("bills:1")).document.title).toBe("Upgraded");
    expect((await t.last('signatures:["1","ada"]')).removal).toBe("deleted");

    await t.sql("ALTER TABLE drafts ADD token text DEFAULT 'invented'");
    await track(db, [{ table: "notes" }, { table: "drafts" }]);
    expect(Object.keys((await t.last("drafts:1")).document).sort()).toEqual(["body", "id"]);
    expect((await trackingStatus(db, { verify: true })).filter(({ needsAttention }) => needsAttention)).toEqual([]);
  });

  test("lose no write of a transaction that is open meanwhile, and do not deadlock with it", async () => {
    const t = await released();
    await t.restore();
    const writer = await t.session();
    await writer.query("BEGIN; LOCK notes IN ROW EXCLUSIVE MODE");
    const upgrading = t.upgrade();
    await expect
      .poll(() => t.sql("SELECT FROM pg_locks WHERE relation = 'notes'::regclass AND NOT granted"), { interval: 10 })
      .toHaveLength(1);
    await writer.query("UPDATE bills SET title = 'Before' WHERE id = 3; UPDATE notes SET body = 'Before'; COMMIT");
    const db = await upgrading;
    await writer.query("UPDATE bills SET title = 'After' WHERE id = 3");
    await takeInInbox(db);
    const titles = await t.sql(
      "SELECT document ->> 'title' AS title FROM tidemark.version WHERE record_id = 'public.bills:3' ORDER BY version",
    );
    expect(titles.slice(-2)).toEqual([{ title: "Before" }, { title: "After" }]);
  });

  test("stay as they were if the role no longer owns one, and an administrator can upgrade for it", async () => {
    const t = await released();
    const [role, other] = [await createRole(t), await createRole(t)];
    await t.restore(role);
    await t.sql(`ALTER TABLE notes OWNER TO ${other.name}; GRANT SELECT ON notes TO ${role.name}`);
    await expect(t.upgrade(role.url)).rejects.toThrow(/triggers of public.notes.*Nothing was changed/);
    await t.sql("UPDATE bills SET title = 'Not upgraded' WHERE id = 3");
    expect((await t.last("bills:3")).document.title).toBe("Not upgraded");

    await t.upgrade();
    const db = await t.upgrade(role.url);
    await (await t.session(other.url)).query("UPDATE notes SET body = 'Upgraded'");
    expect(await reconcileAltered(db)).toEqual([]);
    expect((await t.last("notes:n-1")).document.body).toBe("Upgraded");
    expect(
      await t.sql(
        "SELECT DISTINCT proowner::regrole::text AS owner FROM pg_proc WHERE pronamespace = 'tidemark'::regnamespace",
      ),
    ).toEqual([{ owner: role.name }]);
  });
});
