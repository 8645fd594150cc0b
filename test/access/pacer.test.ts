import { expect, onTestFinished, test, vi } from "vitest";
import { Pacer } from "../../src/runtime/pacer.ts";

test("long work pauses its own account for three times as long, and short work does not", () => {
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const pacer = new Pacer();
  pacer.run("short", () => (now += 2));
  pacer.run("long", () => (now += 20));
  now += 59;
  expect(["short", "long"].map((account) => pacer.isPaused(account))).toEqual([false, true]);
  now += 1;
  expect(pacer.isPaused("long")).toBe(false);
});
