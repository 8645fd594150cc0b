import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../src/db/database.ts";
import { readSettings } from "../../src/settings.ts";
import { runCli } from "../support/cli.ts";
import { createTestDatabase, hasPostgres } from "../support/postgres.ts";
import { call, eventually, openTidemark, startTidemark } from "../support/tidemark.ts";

const insert = (id: string) => `INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:${id}', '{"en": "T"}');`;

test("a command returns after its events are published, and changes made meanwhile follow at the next start", async () => {
  const database = await createTestDatabase();
  onTestFinished(database.drop);
  expect(await runCli(["import", "examples/subsidies.json", "--source", "mine"], database.env)).toMatchObject({
    code: 0,
  });
  const db = await openDatabase(readSettings(database.env));
  await db.query(insert("unattended"));
  expect(await db.prisma.event.count()).toBe(2);
  await db.close();

  const t = await openTidemark({ env: database.env });
  onTestFinished(t.close);
  await eventually(async () => expect((await t.feed()).at(2)).toMatchObject({ seq: 3, subjectId: "test:unattended" }));
});

describe.skipIf(!hasPostgres)("with several sessions", () => {
  test("a slow transaction neither hides its event nor delays another's", async () => {
    const t = await startTidemark();
    await t.import([call("first")]);
    const [slow, idle, undone, quick] = [await t.session(), await t.session(), await t.session(), await t.session()];
    await slow.query(`BEGIN; ${insert("slow")}`);
    await idle.query("BEGIN; SELECT pg_current_xact_id()");
    await undone.query(`BEGIN; ${insert("undone")} ROLLBACK`);
    await quick.query(insert("quick"));
    await eventually(async () => expect((await t.feed()).at(-1)).toMatchObject({ seq: 2, subjectId: "test:quick" }));
    const after = await t.latestCursor();
    await slow.query("COMMIT");
    await eventually(async () =>
      expect(await t.feed("seq subjectId", { after })).toEqual([{ seq: 3, subjectId: "test:slow" }]),
    );
  });

  test("a poller and a subscriber get exactly what eight concurrent writers commit", async () => {
    const t = await startTidemark();
    // A second node, whose publisher races the first one's.
    await startTidemark({ env: t.env });
    await t.import(Array.from({ length: 12 }, (_, n) => call(`r${n}`)));
    const fields = "seq subjectId version changes { after }";
    let after = await t.latestCursor();
    const subscriber = await t.subscribe(fields);
    onTestFinished(subscriber.close);

    const write = fc.record({
      record: fc.nat(11),
      waitMs: fc.constantFrom(0, 0, 0, 3, 40),
      commits: fc.nat(4).map(Boolean),
    });
    const scripts = fc.sample(fc.array(write, { minLength: 50, maxLength: 50 }), { seed: 8, numRuns: 8 });
    const committed: string[] = [];
    const writing = Promise.all(
      scripts.map(async (script, writer) => {
        const session = await t.session();
        for (const [step, { record, waitMs, commits }] of script.entries()) {
          await session.query(
            `BEGIN; UPDATE tidemark.subsidy SET issuer = '${writer}.${step}' WHERE id = 'test:r${record}'`,
          );
          await sleep(waitMs);
          await session.query(commits ? "COMMIT" : "ROLLBACK");
          if (commits) committed.push(`${writer}.${step}`);
        }
      }),
    );
    const expected = scripts.flat().filter(({ commits }) => commits).length;
    const polled: any[] = [];
    const polling = eventually(async () => {
      const { changes } = await t.query(
        `{ changes(after: "${after}", first: 7) { nodes { ${fields} } pageInfo { endCursor } } }`,
      );
      polled.push(...changes.nodes);
      after = changes.pageInfo.endCursor;
      expect(polled).toHaveLength(expected);
    }, 90_000);
    await Promise.all([writing, polling]);

    expect(polled.map(({ changes }) => changes[0].after).sort()).toEqual(committed.sort());
    expect(polled.map(({ seq }) => seq)).toEqual(polled.map((_, index) => index + 13));
    const lastVersions = new Map<string, number>();
    for (const { subjectId, version } of polled) {
      expect(version).toBe((lastVersions.get(subjectId) ?? 1) + 1);
      lastVersions.set(subjectId, version);
    }
    await eventually(() => expect(subscriber.events).toEqual(polled));
  });
});
