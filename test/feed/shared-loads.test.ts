import { expect, test } from "vitest";
import { readFeedPage } from "../../src/feed/read/page.ts";
import { call, startTidemark } from "../support/tidemark.ts";

test("a large page with snapshots is served after the first reader of such a page has hung up", async () => {
  const t = await startTidemark();
  await t.import(Array.from({ length: 320 }, (_, n) => call(`c${n}`)));
  const { executor, access } = t.server.node;
  // Events that are cached without the sizes of their versions.
  await t.query("{ changes(first: 320) { nodes { seq } } }");
  const cancellation = new AbortController();
  const caller = await access.identities.identify({ address: "127.0.0.1" });
  await readFeedPage(await executor.visibilityOf(caller, { cancellation }), { first: 2 }, true);
  cancellation.abort();
  const { changes } = await t.query("{ changes(first: 300) { nodes { snapshot { version } } } }");
  expect(changes.nodes).toEqual(Array(300).fill({ snapshot: { version: 1 } }));
});

test.each(["seq", "seq snapshot { version }"])(
  "pages that are read backwards from one load are each oldest first: %s",
  async (fields) => {
    const t = await startTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
    await t.import([call("a"), call("b"), call("c")]);
    const page = `changes(last: 5) { nodes { ${fields} } pageInfo { startCursor endCursor } }`;
    const { changes } = await t.query(`{ ${page} }`);
    expect(changes.nodes).toMatchObject([{ seq: 1 }, { seq: 2 }, { seq: 3 }]);
    expect(await t.query(`{ one: ${page} other: ${page} }`)).toEqual({ one: changes, other: changes });
  },
);
