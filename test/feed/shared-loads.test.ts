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
