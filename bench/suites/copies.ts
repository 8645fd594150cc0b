import assert from "node:assert/strict";
import { join } from "node:path";
import { catalogueSet } from "../data/data-sets.ts";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { ask } from "../harness/http.ts";
import { psql } from "../harness/postgres.ts";
import { alternate, secondsOf } from "../harness/rounds.ts";
import { counted } from "../report/numbers.ts";
import { askDigest, SYNC_PAGE } from "./queries.ts";
import { catalogueSite } from "./site.ts";

const DOCUMENTS = `COPY (
  SELECT document FROM tidemark.span JOIN tidemark.version USING (record_id, version) WHERE until_seq IS NULL
) TO STDOUT`;

/** Gives the function that times `work` on a new folder. */
const timed = (bench: Bench, work: (folder: string) => Promise<unknown>) => () =>
  bench.scope(async () => {
    const folder = await bench.folder();
    return secondsOf(() => work(folder));
  });

async function againstCopy(bench: Bench, databaseUrl: string, work: (folder: string) => Promise<unknown>) {
  const times = await alternate(bench.options.rounds, {
    ours: timed(bench, work),
    baseline: timed(bench, (folder) => psql(databaseUrl, "-c", DOCUMENTS, "-o", join(folder, "copy"))),
  });
  return { unit: "s", ...times, baselineName: "COPY TO STDOUT" };
}

async function mirror(bench: Bench): Promise<Figure[]> {
  const { url, databaseUrl, records } = await catalogueSite(bench);
  const copyInto = async (folder: string, ...options: string[]) => {
    const { output } = await bench.tidemark({}, "mirror", url, "--into", join(folder, "copy"), "--json", ...options);
    assert.equal(JSON.parse(output).upserted, records);
  };
  const verified = await timed(bench, (folder) => copyInto(folder, "--verify"))();
  const name = `Full mirror of ${counted(records, "records")}`;
  return [
    { name, ...(await againstCopy(bench, databaseUrl, copyInto)), target: { atMost: 5 } },
    { name: `${name}, verified`, unit: "s", ours: [verified] },
  ];
}

async function memory(bench: Bench): Promise<Figure[]> {
  const site = await catalogueSite(bench);
  type Page = { sync: { nodes: unknown[]; pageInfo: { hasNextPage: boolean; endCursor: string } } };
  let [copied, early] = [0, 0];
  for (let after: string | undefined, hasMore = true; hasMore; ) {
    const { sync }: Page = await ask<Page>(site.url, SYNC_PAGE, { after, first: 1_000 });
    ({ hasNextPage: hasMore, endCursor: after } = sync.pageInfo);
    copied += sync.nodes.length;
    if (copied >= site.records / 5) early ||= (await site.memory()).peakMb;
  }
  assert.equal(copied, site.records);
  const peaks = { ours: [(await site.memory()).peakMb], baseline: [early], baselineName: "after a fifth" };
  return [{ name: "Server's peak memory after a full copy", unit: "MB", ...peaks, target: { atMost: 1.5 } }];
}

async function digest(bench: Bench): Promise<Figure[]> {
  const { url, records } = await catalogueSite(bench);
  const ours = () => secondsOf(() => askDigest(url));
  const times = await alternate(bench.options.rounds, { ours });
  return [{ name: `Digest of ${counted(records, "records")}`, unit: "s", ...times }];
}

async function dump(bench: Bench): Promise<Figure[]> {
  const url = await bench.database(await catalogueSet(bench));
  const times = await againstCopy(bench, url, (folder) => bench.tidemark(url, "dump", join(folder, "dump")));
  return [{ name: `Dump of ${counted(bench.records, "records")}`, ...times }];
}

export const copies: Suite = { mirror, memory, digest, dump };
