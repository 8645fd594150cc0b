import { expect, test } from "vitest";
import { publishPending } from "../../src/feed/publish/publish.ts";
import { track } from "../../src/tracking/track.ts";
import { insertCall, startDatabase } from "./publishing.ts";

const UPDATES = {
  version: "version = 9",
  pending: "versions = '{9}'",
  feed_state: "head_seq = 9",
  event: "version = 9",
  span: "until_seq = 9",
  warning: "closes_at = now()",
  subject: "name = name || 's'",
  source: "enabled = false",
  tracking: "id = 9",
};
const APPENDED = ["version", "pending", "feed_state", "event", "span", "warning"];

test.each(["origin", "replica"])(
  "Tidemark's tables refuse writes by hand, in the replication role %s",
  async (role) => {
    const { db, rows } = await startDatabase();
    await rows("CREATE TABLE votes (id int PRIMARY KEY); INSERT INTO votes VALUES (1)");
    await track(db, [{ table: "votes" }]);
    await rows(insertCall("a"));
    const byHand = (statement: string) => rows(`SET LOCAL session_replication_role = ${role}; ${statement}`);

    const statements = [
      ...Object.entries(UPDATES).flatMap(([table, assignment]) => [
        `DELETE FROM tidemark.${table}`,
        `TRUNCATE tidemark.${table} CASCADE`,
        `UPDATE tidemark.${table} SET ${assignment}`,
      ]),
      ...APPENDED.map(
        (table) => `INSERT INTO tidemark.${table} OVERRIDING SYSTEM VALUE TABLE tidemark.${table} LIMIT 0`,
      ),
    ];
    for (const statement of statements) await expect(byHand(statement), statement).rejects.toThrow("is refused");
    for (const statement of [
      "DELETE FROM tidemark.feed",
      "TRUNCATE tidemark.feed",
      "UPDATE tidemark.feed SET head_seq = 9",
    ]) {
      await expect(byHand(statement), statement).rejects.toThrow('"feed"');
    }

    await publishPending(db);
    expect(await rows("SELECT record_id FROM tidemark.span ORDER BY seq")).toEqual([
      { record_id: "public.votes:1" },
      { record_id: "test:a" },
    ]);
  },
);
