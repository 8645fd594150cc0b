import { expect, onTestFinished } from "vitest";
import { connect } from "../../src/db/connections.ts";
import { takeInInbox } from "../../src/history/inbox.ts";
import { track } from "../../src/tracking/track.ts";
import { runCli } from "../support/cli.ts";
import { openTestDatabase } from "../support/database.ts";

/** A database with no server, closed when the test ends. */
export async function startDatabase(settings?: Record<string, string>) {
  const { db, env, close } = await openTestDatabase(settings);
  const sessions: { end(): Promise<void> }[] = [];
  onTestFinished(() => Promise.all(sessions.map((session) => session.end())).then(close));
  return {
    db,
    env,
    rows: (text: string, values?: unknown[]) => db.query<any>(text, values),
    async session() {
      const client = await connect(db.endpoint);
      sessions.push(client);
      return client;
    },
  };
}

export const insertCall = (key: string) =>
  `INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:${key}', '{"en": "Invented"}')`;

/** With a tracked table `docs` of these columns. */
export async function startWith(columns: string) {
  const t = await startDatabase();
  await t.rows(`CREATE TABLE docs (id int PRIMARY KEY, ${columns})`);
  await track(t.db, [{ table: "docs" }]);
  return {
    ...t,
    /** Leaves what it writes in the publisher's queue. */
    rows: (text: string, values?: unknown[]) => t.rows(text, values).finally(() => takeInInbox(t.db)),
    async publishInSmallHeap() {
      const { code, stderr } = await runCli(["tick"], { ...t.env, NODE_OPTIONS: "--max-old-space-size=256" });
      expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
      expect(await t.rows("SELECT FROM tidemark.pending")).toEqual([]);
    },
    /** Each event, with its changes' fields and what they omit. */
    events: () =>
      t.rows(`SELECT record_id AS id, size, ARRAY(SELECT json_build_array(c -> 'field', c -> 'omitted')
        FROM json_array_elements(changes) c) AS changes FROM tidemark.event ORDER BY seq`),
    hashes: async () =>
      (await t.rows("SELECT content_hash FROM tidemark.span ORDER BY seq")).map((s) => s.content_hash),
  };
}
