import { expect, onTestFinished, test, vi } from "vitest";
import { isHolderSql, Lease } from "../../src/db/lease.ts";
import { eventually } from "../support/api.ts";
import { openTestDatabase } from "../support/database.ts";

async function open(settings?: Record<string, string>) {
  const { db, close } = await openTestDatabase(settings);
  onTestFinished(close);
  async function take(name = "job") {
    const lease = await Lease.take(db, name);
    if (lease) onTestFinished(() => lease.release());
    return lease;
  }
  const mayWrite = async ({ holder }: Lease) => (await db.query(`SELECT WHERE ${isHolderSql("$1")}`, [holder])).length;
  return { db, take, mayWrite };
}

test("one of many takers gets a lease, and the next gets it once it is released", async () => {
  const { take } = await open();
  const holders = (await Promise.all(Array.from({ length: 8 }, () => take()))).filter(Boolean);
  expect(holders).toHaveLength(1);
  expect(await take("another job")).toBeDefined();
  await holders[0]!.release();
  expect(holders[0]!.isHeld).toBe(false);
  expect((await take())?.isHeld).toBe(true);
});

test("a holder that was taken over can write nothing, and learns of it", async () => {
  const { db, take, mayWrite } = await open({ TIDEMARK_DATABASE_TIMEOUT: "3s" });
  const first = (await take())!;
  const second = await eventually(async () => {
    await db.query("UPDATE tidemark.lease SET expires_at = now() - interval '1s'");
    return (await take()) ?? expect.fail("renewed meanwhile");
  });
  expect([await mayWrite(first), await mayWrite(second)]).toEqual([0, 1]);
  await eventually(() => expect(first.signal.aborted).toBe(true));
  await first.release();
  expect(await mayWrite(second)).toBe(1);
});

test("a holder that stalled past its term knows so before any timer runs", async () => {
  const lease = (await (await open()).take())!;
  const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now() + 15_000);
  const { isHeld } = lease;
  clock.mockRestore();
  expect([isHeld, lease.isHeld, lease.signal.aborted]).toEqual([false, false, true]);
});
