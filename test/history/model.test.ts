import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { tick } from "../../src/ingest/clock.ts";
import { removeRecord, restoreRecord } from "../../src/ingest/removal.ts";
import { setSourceEnabled } from "../../src/ingest/source-switch.ts";
import { call, startTidemark } from "../support/tidemark.ts";
import { DatedRecord, day, type Listed, listed, NOW } from "./dated-record.ts";

type State = { issuer: string; amount: number; note: string } | null;

const key = fc.constantFrom("a", "b", "c");
const state = fc.record({
  issuer: fc.constantFrom("x", "y"),
  amount: fc.constantFrom(1, 2),
  note: fc.constantFrom("m", "n"),
});
const step = fc.oneof(
  fc.record({ by: fc.constant("import"), writes: fc.uniqueArray(fc.tuple(key, state), { selector: ([id]) => id }) }),
  fc.record({
    by: fc.constantFrom("commit", "commit", "rollback"),
    writes: fc.array(fc.tuple(key, fc.option(state, { freq: 3 })), { maxLength: 5 }),
  }),
);

const documentOf = (id: string, { issuer, amount, note }: NonNullable<State>) => ({
  id,
  status: "open",
  titles: { en: "T" },
  issuer,
  funding: { amount_max: amount },
  provenance: { content_hash: note },
});

/** The oracle: what a transaction that leaves a record in a state does to its history. */
function append(history: { state: State; removed: boolean; kinds: string[] }[], next: State) {
  const last = history.at(-1);
  const before = last?.state;
  if (!next) return last && !last.removed && history.push({ state: before!, removed: true, kinds: ["removed"] });
  if (last && !last.removed && isDeepStrictEqual({ ...before }, { ...next })) return;
  const touched = [before?.amount !== next.amount && "funding_changed", before?.issuer !== next.issuer && "updated"];
  const kinds = last ? [last.removed && "restored", ...touched].filter((kind) => kind !== false) : ["created"];
  history.push({ state: next, removed: false, kinds });
}

test("random histories match a model in versions, asOf and the feed", async () => {
  const t = await startTidemark();
  const session = await t.session();
  let run = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 14 }), async (steps) => {
      const source = `run${run++}`;
      const after = await t.latestCursor();
      const model = new Map(["a", "b", "c"].map((name) => [`${source}:${name}`, [] as Parameters<typeof append>[0]]));
      for (const { by, writes: byKey } of steps) {
        const writes = byKey.map(([name, next]) => [`${source}:${name}`, next] as const);
        if (by === "import") {
          await t.import(
            writes.map(([id, next]) => documentOf(id, next!)),
            { source, overwrite: true },
          );
        } else {
          await session.query("BEGIN");
          for (const [id, next] of writes) {
            await (next
              ? session.query(
                  `INSERT INTO tidemark.subsidy (id, titles, issuer, funding, provenance)
                   SELECT id, titles, issuer, funding, provenance FROM jsonb_populate_record(NULL::tidemark.subsidy, $1)
                   ON CONFLICT (id) DO UPDATE SET issuer = excluded.issuer, funding = excluded.funding, provenance = excluded.provenance`,
                  [documentOf(id, next)],
                )
              : session.query("DELETE FROM tidemark.subsidy WHERE id = $1", [id]));
          }
          await session.query(by);
        }
        if (by !== "rollback") for (const [id, next] of new Map(writes)) append(model.get(id)!, next);
      }

      await t.sql("SELECT");
      const events = await t.feed("seq subjectId version categories", { after });
      expect(events.map(({ seq }) => seq - events[0].seq)).toEqual(events.map((_, index) => index));
      for (const [id, history] of model) {
        const { subsidy } = await t.query(
          "query ($id: ID!) { subsidy(id: $id) { versions { nodes { validFrom document removal { reason } } } } }",
          { id },
        );
        const versions = subsidy?.versions.nodes.reverse() ?? [];
        expect(versions.map(({ document, removal }) => [document, !!removal])).toEqual(
          history.map(({ state, removed }) => [documentOf(id, state!), removed]),
        );
        expect(
          events.filter(({ subjectId }) => subjectId === id).map(({ version, categories }) => [version, categories]),
        ).toEqual(
          history.flatMap(({ kinds }, index) =>
            kinds.length ? [[index + 1, kinds.map((kind) => `subsidy.${kind}`)]] : [],
          ),
        );
        if (!subsidy) continue;
        const lookups = versions.map(({ validFrom }, index) => `v${index + 1}: asOf(at: "${validFrom}") { version }`);
        const found = (await t.query(`{ subsidy(id: "${id}") { ${lookups.join(" ")} } }`)).subsidy;
        expect(Object.values(found)).toEqual(history.map((_, index) => ({ version: index + 1 })));
      }
    }),
    { seed: 20_260_410, numRuns: 40 },
  );
});

const datedStep = fc.record({
  by: fc.constantFrom("import", "import", "dry run", "sql", "sql", "delete", "tick"),
  daysLater: fc.integer({ min: 1, max: 6 }),
  writes: fc.uniqueArray(fc.tuple(key, listed), { selector: ([id]) => id }),
});
const lastStep = fc.constantFrom("tick", "import", "update", "undone update", "delete", "remove", "restore", "switch");

test("whoever writes next, each date that passed has a version of its own from that instant", async () => {
  const t = await startTidemark();
  let run = 0;
  /** Runs statements in one transaction, as if on a day. */
  const sqlOn = (today: number, statements: [string, unknown[]][]) =>
    t.db.transaction(async (tx) => {
      if (today < NOW) await tx.query("SELECT set_config('tidemark.valid_from', $1, true)", [day(today)]);
      for (const statement of statements) await tx.query(...statement);
    });
  const documentOf = (id: string, { status, issuer, window }: Listed) =>
    call(id, { status, issuer, application_window: window });
  // An UPDATE that sets closes_at against a record's deadlines is refused.
  const window = `given.application_window - CASE WHEN given.application_window -> 'deadlines' -> 0 IS NULL THEN '' ELSE 'closes_at' END`;
  const upsert = (id: string, next: Listed): [string, unknown[]] => [
    `WITH given AS (SELECT * FROM jsonb_populate_record(NULL::tidemark.subsidy, $1)), updated AS (
       UPDATE tidemark.subsidy r SET (status, issuer, application_window) = (given.status, given.issuer, ${window})
       FROM given WHERE r.id = given.id RETURNING 1)
     INSERT INTO tidemark.subsidy (id, titles, status, issuer, application_window)
     SELECT id, titles, status, issuer, application_window FROM given WHERE NOT EXISTS (TABLE updated)`,
    [documentOf(id, next)],
  ];

  await fc.assert(
    fc.asyncProperty(fc.array(datedStep, { minLength: 2, maxLength: 8 }), lastStep, async (steps, last) => {
      const source = `run${run++}`;
      const after = await t.latestCursor();
      const model = new Map(["a", "b", "c"].map((name) => [`${source}:${name}`, new DatedRecord()]));
      const ofSource = (statement: string): [string, unknown[]] => [`${statement} WHERE source = $1`, [source]];
      let today = 0;
      for (const { by, daysLater, writes: byKey } of steps) {
        today += daysLater;
        const writes = byKey.map(([name, next]) => [`${source}:${name}`, next] as const);
        const documents = writes.map(([id, next]) => documentOf(id, next));
        if (by === "tick") await tick(t.db, day(today));
        else if (by === "sql")
          await sqlOn(
            today,
            [...writes, ...writes].map(([id, next]) => upsert(id, next)),
          );
        else if (by === "delete") {
          await sqlOn(today, [["DELETE FROM tidemark.subsidy WHERE id = ANY ($1)", [writes.map(([id]) => id)]]]);
        } else await t.import(documents, { source, observedAt: day(today), dryRun: by === "dry run", overwrite: true });
        for (const [id, next] of writes) {
          if (by === "delete") model.get(id)!.remove(today, "sql");
          else if (by === "sql" || by === "import") model.get(id)!.write(today, by, next);
        }
      }

      const records = [...model].filter(([, record]) => record.versions.length);
      const rename = ofSource("UPDATE tidemark.subsidy SET issuer = issuer || '!'");
      if (last === "tick") await tick(t.db);
      if (last === "import") await t.import([], { source });
      if (last === "update") await sqlOn(NOW, [rename]);
      if (last === "undone update")
        await sqlOn(NOW, [rename, ofSource("UPDATE tidemark.subsidy SET issuer = left(issuer, 1)")]);
      if (last === "delete") await sqlOn(NOW, [ofSource("DELETE FROM tidemark.subsidy")]);
      if (last === "switch" && records.length)
        for (const enabled of [false, true]) await setSourceEnabled(t.db, source, enabled);
      for (const [id, record] of records) {
        const { isRemoved, said } = record;
        record.passTo(NOW);
        if (last === "update" && !isRemoved) record.write(NOW, "sql", { ...said, issuer: `${said.issuer}!` });
        if (last === "delete") record.remove(NOW, "sql");
        if (last === "switch" && !isRemoved) {
          record.remove(NOW, "source_disabled");
          record.write(NOW, "source_enabled", said);
        }
        if (last === "remove" || last === "restore") {
          await removeRecord(t.db, id);
          record.remove(NOW, "api");
        }
        if (last === "restore") {
          await restoreRecord(t.db, id);
          record.write(NOW, "api", said);
        }
      }

      await t.sql("SELECT");
      const events = await t.feed("subjectId version type occurredAt", { after });
      for (const [id, record] of records) {
        const { subsidy } = await t.query(
          `query ($id: ID!) { subsidy(id: $id) { updatedAt versions { nodes {
             cause validFrom issuer status applicationWindow { closesAt } removal { reason } } } } }`,
          { id },
        );
        const versions = subsidy.versions.nodes.reverse();
        expect(
          versions.map(({ cause, validFrom, issuer, status, applicationWindow, removal }) => ({
            cause,
            from: [validFrom, day(NOW)].sort()[0],
            served: removal ? null : [issuer, status.toLowerCase(), applicationWindow?.closesAt ?? undefined],
          })),
        ).toEqual(record.versions);
        expect(
          events
            .filter(({ subjectId, type }) => subjectId === id && type !== "subsidy.closing_soon")
            .map(({ version, occurredAt }) => [version, occurredAt]),
        ).toEqual(versions.map(({ validFrom }, index) => [index + 1, validFrom]));
        const [row] = await t.sql("SELECT updated_at FROM tidemark.subsidy WHERE id = $1", [id]);
        if (row) expect([row.updated_at, subsidy.updatedAt]).toEqual(Array(2).fill(versions.at(-1).validFrom));
      }
    }),
    { seed: 20_260_416, numRuns: 80 },
  );

  for (let today = 1; today <= 45; today++) {
    const at = day(today + 0.5);
    const overdue = await t.query(`{ catalogueAsOf(subject: "subsidy", at: "${at}",
      filter: { statuses: [OPEN, ANNOUNCED], closesBefore: "${at}" }) { totalCount } }`);
    expect(overdue.catalogueAsOf.totalCount).toBe(0);
  }
});
