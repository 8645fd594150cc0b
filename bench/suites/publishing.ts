import assert from "node:assert/strict";
import { openDatabase } from "../../src/db/database.ts";
import { publishCommitted } from "../../src/feed/publish/publish.ts";
import { takeInInbox } from "../../src/history/inbox.ts";
import { readSettings } from "../../src/settings.ts";
import { track } from "../../src/tracking/track.ts";
import type { Suite } from "../harness/bench.ts";
import { secondsOf } from "../harness/rounds.ts";

const votesSql = (rows: number) => `
  CREATE TABLE votes (id integer PRIMARY KEY, ballot_id text, member_id text, position text, by_proxy boolean, seat integer);
  INSERT INTO votes SELECT n, 'BALLOT-' || n / 577, 'MEMBER-' || n % 577, 'for', n % 7 = 0, n % 577 FROM generate_series(1, ${rows}) n`;

export const publishing: Suite = {
  /** The backlog that one update of every row of an invented table leaves. */
  async drain(bench) {
    const rows = bench.records;
    const db = await openDatabase(readSettings({ DATABASE_URL: await bench.database() }));
    bench.defer(() => db.close());
    await db.query(votesSql(rows));
    await track(db, [{ table: "votes" }]);
    await publishCommitted(db);

    const published: number[] = [];
    const fromCommit: number[] = [];
    for (let round = 0; round < bench.options.rounds; round++) {
      await db.query("VACUUM ANALYZE");
      await db.query("UPDATE votes SET seat = seat + 1");
      const versioning = await secondsOf(() => takeInInbox(db));
      const seconds = await secondsOf(() => publishCommitted(db));
      assert.deepEqual(await db.query("SELECT head_seq FROM tidemark.feed"), [{ head_seq: rows * (round + 2) }]);
      published.push(rows / seconds);
      fromCommit.push(rows / (versioning + seconds));
    }
    const updates = `${rows.toLocaleString("en")} updated rows`;
    return [
      { name: `Publishing the versions of ${updates}`, unit: "events/s", ours: published, target: { atLeast: 25_000 } },
      { name: `Making and publishing the versions of ${updates}`, unit: "events/s", ours: fromCommit },
    ];
  },
};
