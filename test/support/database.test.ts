import { expect, test } from "vitest";
import { startTidemark } from "./tidemark.ts";

test("two copies of the template are two feeds, even before their first event", async () => {
  const [one, other] = [await startTidemark(), await startTidemark()];
  const READ = "query ($after: String) { changes(after: $after) { nodes { seq } } }";
  const after = await one.latestCursor();
  expect(await one.query(READ, { after })).toEqual({ changes: { nodes: [] } });
  expect(await other.failure(READ, { after })).toMatchObject({ code: "RESYNC_REQUIRED" });
});
