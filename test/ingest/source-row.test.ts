import { expect, test } from "vitest";
import { call, startTidemark } from "../support/tidemark.ts";

test("SQL cannot switch, rename or delete a source behind its records' back", async () => {
  const t = await startTidemark();
  await t.import([call("a")]);
  await t.import([], { source: "unused" });
  for (const [statement, message] of [
    ["UPDATE tidemark.source SET enabled = false", "tidemark source disable"],
    ["UPDATE tidemark.source SET id = 'other' WHERE id = 'test'", "id and subject"],
    ["UPDATE tidemark.source SET subject = 'notice'", "id and subject"],
    ["DELETE FROM tidemark.source", "has history"],
    ["TRUNCATE tidemark.source CASCADE", "tidemark source disable"],
  ]) {
    await expect(t.sql(statement!)).rejects.toThrow(message);
  }
  await t.sql("DELETE FROM tidemark.source WHERE id = 'unused'");
  expect(await t.query("{ sources { id enabled } }")).toEqual({ sources: [{ id: "test", enabled: true }] });
});
