import { expect, test } from "vitest";
import { DOC, doc, startTenants, subjects } from "../tenants/tenants.ts";
import { hook } from "./hooks.ts";

test("a webhook on a tracked table goes by its owner's claims and its own where, and rounds no number", async () => {
  const tm = await startTenants(`${DOC}; ALTER TABLE doc ADD extra jsonb`, [doc], {
    env: { TIDEMARK_WEBHOOK_ALLOW: "127.0.0.1" },
  });
  const acme = tm.as("acme");
  const all = await hook(acme, { snapshots: true });
  const starred = await hook(acme, { filter: { subjects, where: { stars: { gte: 3 } } } });
  await tm.sql("INSERT INTO doc VALUES (1, 'other', 'Theirs', 5)");
  await tm.sql("INSERT INTO doc VALUES (2, 'acme', 'Plain', 1, '[12345678901234567890123]')");
  await tm.sql("INSERT INTO doc VALUES (3, 'acme', 'Starred', 4)");
  await tm.sql("UPDATE doc SET stars = 0 WHERE id = 3");
  await all.got("2", "3", "3");
  await starred.got("3", "3");
  expect(starred.events()[1].data.removal.reason).toBe("LEFT_FILTER");
  expect(`${all.requests[0]!.body}`).toContain("12345678901234567890123");
});
