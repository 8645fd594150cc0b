import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { DATA, EXAMPLE, loadAssemblee } from "./assemblee.ts";
import { scratchFolder, startTracking } from "./tracked.ts";

test.skipIf(!existsSync(DATA))(
  "the Assemblée example, on real votes and amendments",
  { timeout: 300_000 },
  async () => {
    const t = await startTracking(readFileSync(join(EXAMPLE, "schema.sql"), "utf8"));
    expect(await t.cli("track", "--config", join(EXAMPLE, "tracking.json"))).toMatchObject({ code: 0 });
    const folder = await scratchFolder();

    /** Loads the real files, after `edit` has had each record. */
    function load(edit: (record: any) => void = () => {}) {
      for (const file of ["scrutins.jsonl.gz", "amendements.jsonl.gz"]) {
        const lines = String(gunzipSync(readFileSync(join(DATA, file))))
          .trim()
          .split("\n");
        const records = lines.map((line) => JSON.parse(line));
        records.forEach(edit);
        writeFileSync(join(folder, file), gzipSync(records.map((record) => JSON.stringify(record)).join("\n")));
      }
      return loadAssemblee(t.env, folder);
    }
    const dates = () =>
      t.sql(`SELECT uid AS id, updated_at FROM ballots UNION ALL SELECT uid, updated_at FROM amendments
      UNION ALL SELECT concat(id, ballot_uid, member_ref), updated_at FROM votes
      UNION ALL SELECT amendment_uid || member_ref, updated_at FROM cosignatories ORDER BY 1`);
    const mirror = () =>
      t.cli("mirror", t.url, "--subject", "public.votes", "--into", join(folder, "votes.jsonl"), "--verify");

    await load();
    const first = await dates();
    expect(first).toHaveLength(100 + 20_199 + 400 + 12_560);
    expect((await mirror()).stdout).toContain("20199 written");

    expect(await t.eventsOf(() => load())).toEqual([]);
    const oldHash = await t.value("SELECT min(source_hash) FROM ballots");
    expect(await t.eventsOf(() => load((record) => Object.assign(record, { exportedAt: "later" })))).toEqual([]);
    expect(await t.value("SELECT min(source_hash) FROM ballots")).not.toBe(oldHash);
    expect(await dates()).toEqual(first);

    const amendment = "AMANR5L17PO838901BTC0775P0D1N000002";
    const vote = await t.value("SELECT id FROM votes WHERE (ballot_uid, member_ref) = ('VTANR5L17V1', 'PA795050')");
    const events = await t.eventsOf(() =>
      load(({ amendement, scrutin }) => {
        if (amendement?.uid === amendment) amendement.signataires.cosignataires = { acteurRef: "PA0" };
        if (scrutin?.uid !== "VTANR5L17V1") return;
        scrutin.ventilationVotes.organe.groupes.groupe[1].vote.decompteNominatif.nonVotants.votant.shift();
      }),
    );
    expect(events).toEqual([`created public.cosignatories:["${amendment}","PA0"]`, `removed public.votes:${vote}`]);
    const before = new Map(first.map(({ id, updated_at }) => [id, updated_at]));
    const moved = (await dates()).filter(({ id, updated_at }) => updated_at > before.get(id));
    expect(moved.map(({ id }) => id)).toEqual([amendment, "VTANR5L17V1"]);
    expect((await mirror()).stdout).toContain("0 written, 1 removed. Verified");
  },
);
