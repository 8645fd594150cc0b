import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { startTidemark } from "../support/tidemark.ts";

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
            { source },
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
