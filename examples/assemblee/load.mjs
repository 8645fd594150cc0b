// The nightly job: loads the Assemblée nationale's open data (Licence Ouverte) into the tables of schema.sql.
// Usage: node load.mjs FOLDER, which holds scrutins.jsonl.gz and amendements.jsonl.gz, one source file a line.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { merge, openDatabase, readSettings } from "tidemark";

const POSITIONS = { pours: "for", contres: "against", abstentions: "abstains", nonVotants: "not_voting" };

const read = (file) =>
  String(gunzipSync(readFileSync(join(process.argv[2], file))))
    .trim()
    .split("\n")
    .map((line) => ({ ...JSON.parse(line), sourceHash: hash("sha256", line) }));

// The files were converted from XML: a list of one is no list, and null is an object.
const list = (value) => [value ?? []].flat();
const text = (value) => (typeof value === "string" ? value : null);

const scrutins = read("scrutins.jsonl.gz");
const amendements = read("amendements.jsonl.gz");

const ballots = scrutins.map(({ scrutin, sourceHash }) => ({
  uid: scrutin.uid,
  number: scrutin.numero,
  held_on: scrutin.dateScrutin,
  title: scrutin.titre,
  outcome: scrutin.sort.code,
  source_hash: sourceHash,
}));

const votes = scrutins.flatMap(({ scrutin }) =>
  list(scrutin.ventilationVotes.organe.groupes.groupe).flatMap((group) =>
    Object.entries(POSITIONS).flatMap(([name, position]) =>
      list(group.vote.decompteNominatif[name]?.votant).map((voter) => ({
        ballot_uid: scrutin.uid,
        member_ref: voter.acteurRef,
        group_ref: group.organeRef,
        position,
        by_proxy: voter.parDelegation === "true",
      })),
    ),
  ),
);

const amendments = amendements.map(({ amendement, sourceHash }) => ({
  uid: amendement.uid,
  number: amendement.identification.numeroLong,
  bill_ref: amendement.texteLegislatifRef,
  author_ref: text(amendement.signataires.auteur.acteurRef),
  tabled_on: text(amendement.cycleDeVie.dateDepot),
  outcome: text(amendement.cycleDeVie.sort),
  text: text(amendement.corps.contenuAuteur.dispositif),
  source_hash: sourceHash,
}));

const cosignatories = amendements.flatMap(({ amendement }) =>
  list(amendement.signataires.cosignataires.acteurRef).map((member) => ({
    amendment_uid: amendement.uid,
    member_ref: member,
  })),
);

const db = await openDatabase(readSettings());
try {
  for (const [table, records, key] of [
    ["ballots", ballots, ["uid"]],
    ["votes", votes, ["ballot_uid", "member_ref"]],
    ["amendments", amendments, ["uid"]],
    ["cosignatories", cosignatories, ["amendment_uid", "member_ref"]],
  ]) {
    console.log(table, JSON.stringify(await merge(db, table, records, { key, complete: true })));
  }
} finally {
  await db.close();
}
