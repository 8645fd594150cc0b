import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { readConfig } from "../../../src/tracking/declaration.ts";
import { DATA, EXAMPLE, loadAssemblee } from "../../tracking/assemblee.ts";
import { startTracking } from "../../tracking/tracked.ts";
import { compareWithSql } from "./compare.ts";
import type { Declared } from "./shape.ts";

const DECLARED: Declared = {
  tables: {
    ballots: ["ballots", "uid"],
    votes: ["votes", "id"],
    amendments: ["amendments", "uid"],
    cosignatories: ["cosignatories", "amendment_uid", "member_ref"],
  },
  links: [
    "votes(ballot_uid) ballots(uid) ballots votesCollection",
    "cosignatories(amendment_uid) amendments(uid) amendments cosignatoriesCollection",
  ],
  unserved: ["source_hash", "created_at", "updated_at"],
};

test("random queries on the Assemblée's real votes and amendments equal plain SQL, now and at past instants", async ({
  skip,
}) => {
  skip(!existsSync(DATA), `${DATA} is not there`);
  const declarations = await readConfig(join(EXAMPLE, "tracking.json"));
  const t = await startTracking(readFileSync(join(EXAMPLE, "schema.sql"), "utf8"), ...declarations);
  await loadAssemblee(t.env, DATA);
  await compareWithSql(t, DECLARED, { rounds: 3, queries: 30 });
}, 300_000);
