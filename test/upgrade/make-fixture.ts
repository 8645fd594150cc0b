// Stores what a release writes, and what it then answers. Needs Postgres 15's programs and GNU tar.
// Usage: tsx test/upgrade/make-fixture.ts BUILT_CHECKOUT NAME
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { root } from "../support/cli.ts";
import { type Cluster, pgBin, startCluster } from "../support/cluster.ts";
import { fixturePath, migrationsOf, pack, type Recording, unpack } from "./fixture.ts";
import { writeHistory } from "./history.ts";
import { installation } from "./installation.ts";
import { stepsFor } from "./steps.ts";

const [given, release] = process.argv.slice(2);
if (!given || !release) throw new Error("Give the path of a release's built checkout, and a name for its fixture.");
const checkout = resolve(given);
const build = join(checkout, "dist");
const scratch = mkdtempSync(join(tmpdir(), "tidemark-"));
const newFolder = () => mkdtempSync(join(scratch, "user-"));

/** With INSERTs, and without psql's own commands, any client can load it. */
const dumpOf = (url: string) =>
  execFileSync(pgBin("pg_dump"), ["--inserts", "--no-owner", url], { encoding: "utf8" }).replace(
    /^\\(un)?restrict .*\n/gm,
    "",
  );

async function makeFixture(cluster?: Cluster) {
  const backend = cluster ? "postgres" : "embedded";
  const [folder, url] = [newFolder(), await cluster?.createDatabase()];
  const saved = await writeHistory(build, folder, url);
  if (url) writeFileSync(join(folder, "database.sql"), dumpOf(url));
  for (const name of ["old-dump", ".tidemark/run", ".tidemark/host.log"])
    rmSync(join(folder, name), { recursive: true, force: true });
  pack(release, backend, folder, [scratch, checkout, root, `${homedir()}/`]);

  const recording: Recording = {};
  for (const [title, steps] of Object.entries(stepsFor(saved))) {
    const [folder, url] = [newFolder(), await cluster?.createDatabase()];
    await unpack(release, folder, url);
    const tidemark = installation(build, folder, url);
    recording[title] = [];
    try {
      for (const step of steps) {
        const answer: any = await tidemark.take(step);
        // Or a mistake in a step would be stored as the right answer.
        if (!!answer.refused !== step.about.startsWith("refused"))
          throw new Error(`${step.about}: ${JSON.stringify(answer)}`);
        recording[title].push({ ...step, answer });
      }
    } finally {
      await tidemark.stop();
    }
  }
  const stepPerLine = JSON.stringify(recording).replaceAll('{"about":', '\n{"about":');
  writeFileSync(fixturePath(release, `${backend}.json`), `${stepPerLine}\n`);
}

mkdirSync(fixturePath(release), { recursive: true });
copyFileSync(join(checkout, "schema.graphql"), fixturePath(release, "schema.graphql"));
writeFileSync(
  fixturePath(release, "migrations.json"),
  `${JSON.stringify(Object.fromEntries(migrationsOf(checkout)), null, 2)}\n`,
);
const cluster = await startCluster({ settings: { fsync: "off" } });
try {
  await makeFixture(cluster);
  await makeFixture();
} finally {
  await cluster.destroy();
  rmSync(scratch, { recursive: true });
}
