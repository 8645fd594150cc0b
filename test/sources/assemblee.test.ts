import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { folderWith } from "../files/files.ts";
import { root } from "../support/cli.ts";
import { startTracking } from "../tracking/tracked.ts";

const EXAMPLE = `${root}examples/assemblee`;
const NIL = { "@xsi:nil": "true" };

/** Invented, in the shape of the Assemblée's files: a list of one is no list. */
function exportOf(members: string[], exportedAt: string) {
  const unwrapped = (list: unknown[]) => (list.length === 1 ? list[0] : list);
  const votant = unwrapped(members.map((acteurRef) => ({ acteurRef, parDelegation: "false" })));
  const groupe = { organeRef: "G1", vote: { decompteNominatif: { pours: { votant }, contres: null } } };
  const scrutin = {
    uid: "V1",
    numero: "1",
    dateScrutin: "2025-01-15",
    titre: "Un scrutin inventé",
    sort: { code: "adopté" },
    ventilationVotes: { organe: { groupes: { groupe } } },
  };
  const amendement = {
    uid: "A1",
    identification: { numeroLong: "1" },
    texteLegislatifRef: "T1",
    signataires: { auteur: { acteurRef: NIL }, cosignataires: { acteurRef: unwrapped(members) } },
    cycleDeVie: { dateDepot: "2025-01-10", sort: NIL },
    corps: { contenuAuteur: { dispositif: "Un amendement inventé" } },
  };
  return folderWith({
    "scrutins.jsonl.gz": gzipSync(JSON.stringify({ scrutin, exportedAt })),
    "amendements.jsonl.gz": gzipSync(JSON.stringify({ amendement, exportedAt })),
  });
}

test("the Assemblée example, on invented votes and amendments", async () => {
  const t = await startTracking(readFileSync(`${EXAMPLE}/schema.sql`, "utf8"));
  expect(await t.cli("track", "--config", `${EXAMPLE}/tracking.json`)).toMatchObject({ code: 0 });
  // The tsconfig points `tidemark` at the source.
  const env = { ...t.env, TSX_TSCONFIG_PATH: `${root}test/tracking/tsconfig.json` };
  const load = (folder: string) =>
    t.eventsOf(() =>
      promisify(execFile)(process.execPath, ["--import", "tsx", `${EXAMPLE}/load.mjs`, folder], { env }),
    );
  const dates = async () =>
    (await t.sql("SELECT b.updated_at AS ballot, a.updated_at AS amendment FROM ballots b, amendments a"))[0];

  expect(await load(exportOf(["M1", "M2"], "Monday"))).toHaveLength(6);
  const first = await dates();
  expect(await load(exportOf(["M1", "M2"], "Tuesday"))).toEqual([]);
  expect(await dates()).toEqual(first);

  const vote = await t.value("SELECT id FROM votes WHERE member_ref = 'M2'");
  expect(await load(exportOf(["M1"], "Wednesday"))).toEqual([
    'removed public.cosignatories:["A1","M2"]',
    `removed public.votes:${vote}`,
  ]);
  const { ballot, amendment } = await dates();
  expect([ballot > first.ballot, amendment > first.amendment]).toEqual([true, true]);
});
