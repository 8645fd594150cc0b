import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { call, startTidemark, type Tidemark } from "../support/tidemark.ts";

export const TITLE = '{ subsidy(id: "test:a") { title } }';
export const retitle = (title: string) =>
  `UPDATE tidemark.subsidy SET titles = '{"en": "${title}"}' WHERE id = 'test:a'`;

/** A server on an embedded database with two records, whichever database the other tests use. */
export async function startEmbedded(env = {}) {
  const dataDir = await mkdtemp(join(tmpdir(), "tidemark-"));
  onTestFinished(() => rm(dataDir, { recursive: true }));
  const tidemark = await startTidemark({ env: { TIDEMARK_DATA_DIR: dataDir, ...env } });
  await tidemark.import([call("a"), call("b")]);
  return tidemark;
}

/** Runs `work` while a transaction that has written is open. That begins at once after `before` has committed. */
export async function whileHeld(tidemark: Tidemark, before: string, work: () => Promise<void>) {
  const holder = await tidemark.session();
  await Promise.all([holder.query(before), holder.query(`BEGIN; ${retitle("Uncommitted")}`)]);
  await work();
  await holder.query("ROLLBACK");
}
