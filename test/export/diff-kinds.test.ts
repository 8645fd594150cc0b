import { expect, test } from "vitest";
import { call, startTidemark } from "../support/tidemark.ts";

test("catalogueDiff counts each kind, and pages through one", async () => {
  const t = await startTidemark();
  const listing = { complete: true, allowMassRemoval: true };
  await t.import([call("same"), call("changed"), call("gone")], { ...listing, observedAt: "2026-01-01T00:00:00.000Z" });
  await t.import([call("same"), call("changed", { issuer: "B" }), call("new1"), call("new2")], listing);
  const query = `query ($kind: DiffKind, $after: String) {
    page: catalogueDiff(subject: "subsidy", from: "2026-01-02", kind: $kind, first: 1, after: $after) {
      totalCount counts { added changed removed } nodes { subjectId } pageInfo { hasNextPage endCursor } } }`;
  const read = async (kind?: string, after?: string) => (await t.query(query, { kind, after })).page;

  expect(await read()).toMatchObject({ totalCount: 4, counts: { added: 2, changed: 1, removed: 1 } });
  expect(await read("REMOVED")).toMatchObject({ totalCount: 1, nodes: [{ subjectId: "test:gone" }] });
  const first = await read("ADDED");
  expect(first).toMatchObject({ counts: { added: 2, changed: 0, removed: 0 }, nodes: [{ subjectId: "test:new1" }] });
  const after = first.pageInfo.endCursor;
  expect(await read("ADDED", after)).toMatchObject({
    nodes: [{ subjectId: "test:new2" }],
    pageInfo: { hasNextPage: false },
  });
  expect((await t.failure(query, { kind: "CHANGED", after })).message).toContain("kind");
});
