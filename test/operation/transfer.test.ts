import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { mirror } from "../../src/client/index.ts";
import { openDatabase } from "../../src/db/database.ts";
import type { Sql } from "../../src/db/sql.ts";
import { transfer } from "../../src/db/transfer.ts";
import { readSettings } from "../../src/settings.ts";
import { memoryStore } from "../client/memory-store.ts";
import { runCli } from "../support/cli.ts";
import { call, openTidemark, startTidemark } from "../support/tidemark.ts";
import { operator } from "./manual.ts";
import { idsOf, insertSql, lacksCluster, newDatabase, rowsAt } from "./setup.ts";

/** Every row of every table, but for the search index, which each Postgres makes in its own way. */
async function contentOf(sql: Sql) {
  const tables = await sql.query<any>(
    "SELECT tablename FROM pg_tables WHERE schemaname = 'tidemark' AND tablename <> 'migration'",
  );
  const content: Record<string, string[]> = {};
  for (const { tablename } of tables) {
    const rows = await sql.query<any>(`SELECT (to_jsonb(t) - 'words')::text AS row FROM tidemark.${tablename} t`);
    content[tablename] = rows.map(({ row }) => row).sort();
  }
  return content;
}

describe.skipIf(lacksCluster)("leaving the embedded database", () => {
  test("a backup opens, and a transfer keeps every row, cursor and key", async () => {
    const shell = operator();
    const embedded = { TIDEMARK_DATA_DIR: join(shell.cwd, ".tidemark") };
    const before = await openTidemark({ env: embedded });
    const awkward = { titles: { nl: 'Mogelijkheden voor "kmo\'s", \\ (😀) {a,b}' }, regions: ["NULL", "a b"] };
    await before.import([call("odd", awkward), ...Array.from({ length: 450 }, (_, key) => call(`${key}`))]);
    await before.import([call("1", { funding: { amount_max: 0.1 + 0.2 } })]);
    await before.admin.query('mutation { removeRecord(id: "test:2", duplicateOf: "test:1") { subjectId } }');
    const { key } = JSON.parse((await before.cli("keys", "create", "--plan", "pro", "--json")).stdout);
    const store = memoryStore();
    await mirror({ url: before.url, subject: "subsidy", store });
    const after = await before.latestCursor();
    await before.server.close();
    await before.db.query(insertSql("unpublished"));
    const content = await contentOf(before.db);
    await before.db.close();
    expect([content.version.length, content.pending.length]).toEqual([454, 1]);

    await shell.run("Back up the embedded database");
    const backup = await openDatabase(readSettings({ TIDEMARK_DATA_DIR: join(shell.cwd, "backup") }));
    expect(await contentOf(backup).finally(() => backup.close())).toEqual(content);

    const env = { DATABASE_URL: await newDatabase() };
    expect((await shell.run("Move from embedded to Postgres", env)).stdout).toMatch(/tidemark\.version +454/);
    const db = await openDatabase(readSettings(env));
    expect(await contentOf(db).finally(() => db.close())).toEqual(content);
    await rowsAt(env.DATABASE_URL, insertSql("new"));
    await expect(rowsAt(env.DATABASE_URL, "DELETE FROM tidemark.version")).rejects.toThrow("append-only");

    const node = await startTidemark({ env });
    await expect.poll(async () => idsOf(await node.feed(undefined, { after }))).toEqual(["unpublished", "new"]);
    const report = await mirror({ url: node.url, key, subject: "subsidy", store, verify: true });
    expect(report).toMatchObject({ resynced: false, upserted: 2 });
    const found = await node.query('{ subsidies(q: "mogelijkheden") { nodes { id } } }');
    expect(found.subsidies.nodes).toEqual([{ id: "test:odd" }]);
    await expect(shell.run("Move from embedded to Postgres", env)).rejects.toThrow("is in use");
  }, 300_000);

  test("a tracked table is refused by name, and the way that the refusal gives keeps its history", async () => {
    const [from, to] = [await startTidemark(), await startTidemark()];
    const create = "CREATE TABLE votes (id int PRIMARY KEY, choice text); INSERT INTO votes VALUES";
    await from.sql(`${create} (1, 'for'), (2, 'for')`);
    expect(await from.cli("track", "votes")).toMatchObject({ code: 0 });
    await from.sql("UPDATE votes SET choice = 'against' WHERE id = 1");
    await expect(transfer(from.db, to.db)).rejects.toThrow("these are tracked: public.votes. Untrack them");

    expect(await from.cli("untrack", "votes")).toMatchObject({ code: 0 });
    await transfer(from.db, to.db);
    await to.sql(`${create} (1, 'against'), (2, 'for')`);
    expect(await to.cli("track", "votes")).toMatchObject({ code: 0 });
    expect(await to.admin.feed()).toEqual(await from.admin.feed());
    await to.sql("DELETE FROM votes WHERE id = 1");
    expect((await to.admin.feed()).slice(3)).toMatchObject([{ type: "public.votes.removed", version: 3 }]);
  });

  test("large rows travel one at a time, and a source that is lost after the commit fails nothing", async () => {
    const [from, to] = [await startTidemark(), await startTidemark()];
    await from.import(
      Array.from({ length: 20 }, (_, n) => call(`${n}`, { url: `https://example.org/${"x".repeat(n * 20_000)}` })),
    );
    let largest = 0;
    async function transaction(work: (tx: Sql) => Promise<unknown>, options: object) {
      const measured = (tx: Sql) => async (text: string, values?: unknown[]) => {
        const rows = await tx.query<any>(text, values);
        largest = Math.max(largest, JSON.stringify(rows).length);
        return rows;
      };
      await from.db.transaction((tx) => work({ query: measured(tx) }), options);
      throw new Error("Connection terminated");
    }
    expect(await transfer({ transaction } as any, to.db)).toMatchObject({ "tidemark.version": 20 });
    expect(largest).toBeLessThan(1_000_000);
    expect(await contentOf(to.db)).toEqual(await contentOf(from.db));
  });

  test("a transfer that fails leaves the target as it was", async () => {
    const [from, to] = [await startTidemark(), await startTidemark()];
    await from.import([call("1")]);
    await to.db.query("ALTER TABLE tidemark.version ADD CONSTRAINT broken CHECK (false)");
    const untouched = await contentOf(to.db);
    await expect(transfer(from.db, to.db)).rejects.toThrow("broken");
    expect(await contentOf(to.db)).toEqual(untouched);
  });

  test("a missing source or target is named, and nothing is created", async () => {
    const missing = join(operator().cwd, "missing");
    expect((await runCli(["transfer", missing])).stderr).toContain("Set DATABASE_URL");
    expect((await runCli(["transfer", missing], { DATABASE_URL: await newDatabase() })).stderr).toContain(
      "no embedded database",
    );
    expect(existsSync(missing)).toBe(false);
  });
});
