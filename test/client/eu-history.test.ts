import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { mirror } from "../../src/client/index.ts";
import { datedFiles } from "../../src/ingest/files/folder.ts";
import { loadMapping } from "../../src/ingest/files/mapping.ts";
import { openListing } from "../../src/ingest/files/open.ts";
import { replayListings } from "../../src/ingest/replay.ts";
import { subsidy } from "../../src/records/subsidy.ts";
import { root } from "../support/cli.ts";
import { hasPostgres } from "../support/postgres.ts";
import { startTidemark } from "../support/tidemark.ts";
import { memoryStore } from "./memory-store.ts";

const FOLDER = `${root}../shared/data/eu-history`;

test.skipIf(!existsSync(FOLDER) || !hasPostgres).each([
  ["14 days", 14 * 86_400_000, false],
  ["none", 0, true],
])(
  "with a grace period of %s, a mirror of open EU calls is exact after every listing",
  async (_, graceMs, restores) => {
    const t = await startTidemark({ clock: true });
    const store = memoryStore();
    const digests = new Set();
    const verify = async () =>
      digests.add(
        (await mirror({ url: t.url, subject: "subsidy", filter: { statuses: ["OPEN"] }, store, verify: true })).digest,
      );
    const reading = { subject: subsidy, mapping: await loadMapping(`${root}examples/eu-history.mjs`) };
    const listings = (await datedFiles(FOLDER, reading)).map(({ path, observedAt }) => ({
      name: path,
      observedAt,
      open: () => verify().then(() => openListing(path, reading)),
    }));
    const report = await replayListings(t.db, listings, { source: "eu", complete: true, graceMs });
    await verify();
    expect(report.created).toBe(972);
    expect(report.restored > 0).toBe(restores);
    expect(digests.size).toBeGreaterThan(15);
  },
  300_000,
);
