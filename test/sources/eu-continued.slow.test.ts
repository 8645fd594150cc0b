import { copyFileSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../support/cli.ts";
import { startTidemark } from "../support/tidemark.ts";
import { euService } from "./services.ts";
import { upstream } from "./upstream.ts";

const FOLDER = `${root}../shared/data/eu-history`;

/** A listed call as the portal's search gives it. */
const asReply = (call: any) => ({
  reference: call.id,
  url: call.url,
  metadata: {
    identifier: [call.identifier],
    callIdentifier: call.callIdentifier,
    callccm2Id: call.kind.id === "8" ? [`${Number.parseInt(call.id, 10)}`] : undefined,
    type: [call.kind.id],
    status: [call.status.id],
    title: call.title,
    callTitle: call.callTitle,
    startDate: call.startDate?.replace("Z", "+0000"),
    deadlineDate: call.deadlineDate?.replace("Z", "+0000"),
  },
});

test.skipIf(!existsSync(FOLDER))("a replay of the real EU listings goes on as `pull eu`", async () => {
  const listings = readdirSync(FOLDER).sort();
  const folder = mkdtempSync(`${tmpdir()}/tidemark-`);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  // Enough of them for a grace period to run out.
  for (const name of [0, 5, 10, -1].map((index) => listings.at(index)))
    copyFileSync(`${FOLDER}/${name}`, `${folder}/${name}`);
  const t = await startTidemark();
  const replay = ["--source", "eu", "--map", "examples/eu-history.mjs", "--complete", "--grace", "14d"];
  expect((await t.cli("import", folder, ...replay)).code).toBe(0);
  const { grants } = JSON.parse(gunzipSync(readFileSync(`${FOLDER}/${listings.at(-1)}`)).toString());
  const { url } = await upstream(euService(grants.map(asReply)));

  const { stdout, stderr, code } = await t.cli("pull", "eu", "--base-url", url, "--json");
  expect([code, stderr.replace(/^eu: read .*\n/gm, "")]).toEqual([0, ""]);
  expect(JSON.parse(stdout)).toMatchObject({ created: 0, updated: 0, removed: 0, unchanged: grants.length });
  // Two topics changed their identifier on the way.
  expect(
    await t.sql("SELECT id FROM tidemark.subsidy WHERE id ~ '^eu:HORIZON-EIC-PATHFINDERCHALLENGES-01-0[13]'"),
  ).toEqual([]);
});
