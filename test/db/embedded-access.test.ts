import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { createKey } from "../../src/access/keys.ts";
import { setPlan } from "../../src/access/plans.ts";
import { SAVE_EVERY_MS } from "../../src/access/quotas.ts";
import { endOfPeriod } from "../../src/access/tally.ts";
import { apiAt } from "../support/tidemark.ts";
import { startEmbedded, TITLE, whileHeld } from "./embedded-held.ts";

test("while a transaction is open, keys, plans and quotas admit and refuse as ever", async () => {
  const tidemark = await startEmbedded({ TIDEMARK_ANONYMOUS_PLAN: "free" });
  await setPlan(tidemark.db, "small", { features: ["search"], quota: 2n, quotaSeconds: null });
  const holderOf = async (plan: string) => {
    const { id, key } = await createKey(tidemark.db, { plan });
    return { id, ...apiAt(tidemark.url, key) };
  };
  const [known, unseen, revoked] = [await holderOf("pro"), await holderOf("pro"), await holderOf("pro")];
  const [small, spent] = [await holderOf("small"), await holderOf("small")];
  for (const caller of [tidemark, known, revoked, small]) await caller.query(TITLE);

  const lastCommit = `UPDATE tidemark.api_key SET revoked_at = now() WHERE id = '${revoked.id}';
    INSERT INTO tidemark.usage VALUES ('key:${spent.id}', '${new Date(endOfPeriod(null, Date.now())).toJSON()}', 2)`;
  await whileHeld(tidemark, lastCommit, async () => {
    // Past the time for which a node trusts what it has read.
    await sleep(2 * SAVE_EVERY_MS);
    expect((await apiAt(tidemark.url, "wrong").failure(TITLE)).code).toBe("UNAUTHENTICATED");
    expect((await revoked.failure(TITLE)).message).toContain("revoked");
    for (const caller of [tidemark, known, unseen, small]) {
      expect(await caller.query(TITLE)).toEqual({ subsidy: { title: "Call a" } });
    }
    for (const caller of [small, spent]) expect((await caller.failure(TITLE)).code).toBe("QUOTA_EXCEEDED");
  });
});
