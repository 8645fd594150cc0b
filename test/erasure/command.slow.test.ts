import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lacksCluster } from "../operation/setup.ts";
import { pgBin } from "../support/postgres.ts";
import { call, startTidemark } from "../support/tidemark.ts";
import { scratchFolder, startTracking } from "../tracking/tracked.ts";
import { SECRET, storedRows } from "./erasing.ts";

test("tidemark erase reaches a file mirror and pg_dump, and keeps a log", async () => {
  const t = await startTidemark();
  await t.import([call("a", { issuer: SECRET }), call("b", { url: SECRET })]);
  const folder = await scratchFolder();
  const mirror = () => t.cli("mirror", t.url, "--into", join(folder, "copy.jsonl"), "--verify");
  const mirrored = () =>
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .flatMap((entry) => (entry.isFile() ? readFileSync(join(entry.parentPath, entry.name), "utf8") : []))
      .join();
  await mirror();
  expect(mirrored()).toContain(SECRET);

  const before = await storedRows(t);
  expect(await t.cli("erase", "test:a")).toMatchObject({ code: 1, stderr: expect.stringContaining("--reason") });
  const dryRun = await t.cli("erase", "test:a", "--reason", "request 1", "--dry-run");
  expect(dryRun.stdout).toBe("Would erase test:a from 1 version.\n");
  expect(await storedRows(t)).toEqual(before);

  expect((await t.cli("erase", "test:a", "--reason", "request 1")).stdout).toMatch(/^Erased test:a from 1 version\./);
  await t.cli("erase", "--subject", "subsidy", "--fields", "url,topics", "--reason", "request 2");
  expect((await mirror()).stdout).toContain("1 written, 1 removed. Verified");
  expect(mirrored()).not.toContain(SECRET);
  expect((await t.cli("erase", "--list")).stdout).toMatch(
    /cli:\S+ +test:a +- +request 1\n.*url, topics of every record of subsidy +- +request 2\n$/,
  );
  if (lacksCluster || !t.env.DATABASE_URL) return;
  const dump = execFileSync(pgBin("pg_dump"), ["--schema=tidemark", t.env.DATABASE_URL], { encoding: "utf8" });
  expect([dump.includes("request 2"), dump.includes(SECRET)]).toEqual([true, false]);
});

test("tidemark erase says when a tracked table still holds the value", async () => {
  const t = await startTracking(
    `CREATE TABLE users (id int PRIMARY KEY, email text); INSERT INTO users VALUES (1, '${SECRET}')`,
    "users",
  );
  const erase = async (...more: string[]) => (await t.cli("erase", "public.users:1", "--reason", "1", ...more)).stdout;
  expect(await erase("--fields", "email")).toContain("The table public.users still holds a value in email.");
  await t.sql("DELETE FROM users");
  expect(await erase()).not.toContain("The table");
});
