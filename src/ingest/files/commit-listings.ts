// Which commits of a file a source has yet to import, and at what times.
import type { Readable } from "node:stream";
import { databaseTime, type Sql } from "../../db/sql.ts";
import { invalid, TidemarkError } from "../../errors.ts";
import { type Instant, instantAt } from "../../records/time.ts";
import type { DatedFile } from "./folder.ts";
import { type Commit, GitFile } from "./git.ts";
import type { KnownSource } from "./saved-options.ts";

export interface LastCommit {
  hash: string;
  blob: string;
  /** The time that it was imported as. */
  at: Instant;
}

async function unimported(file: GitFile, commits: Commit[], { lastCommit, lastImportAt }: Partial<KnownSource>) {
  if (!lastImportAt) return commits;
  // After another kind of import, the last commit no longer says what the source holds.
  const last = lastCommit?.at === lastImportAt ? lastCommit : undefined;
  const after = last && (await file.after(last.hash));
  const isNew = ({ hash, epochMs }: Commit) => (after ? after.has(hash) : epochMs > Date.parse(lastImportAt));
  const start = commits.findIndex(isNew);
  if (start >= 0) return commits.slice(start);
  // An amended commit keeps its time, and a merge may keep the other side's file.
  return last && commits.at(-1)?.blob !== last.blob ? commits.slice(-1) : [];
}

/** A time that has not come yet is from a wrong clock, so such a commit takes that of the next. */
function timesOf(commits: Commit[], now: Instant): Instant[] {
  let next = Date.parse(now) - commits.length;
  const times = commits.toReversed().map(({ epochMs }) => (next = epochMs > Date.parse(now) ? next : epochMs));
  return times.reverse().map(instantAt);
}

interface Options {
  source: string;
  known: KnownSource | undefined;
  onWarning?(message: string): void;
}

/** `earlier` counts the commits that were imported before. */
export async function commitListings(sql: Sql, path: string, { source, known, onWarning }: Options) {
  const file = new GitFile(path);
  const all = await file.commits();
  if (!all.some(({ blob }) => blob)) throw invalid(`${path} is in no commit of the current branch. Commit it first.`);
  if (!known?.lastImportAt && (await file.isShallow())) {
    onWarning?.("This clone is shallow, so older commits are missing. `git fetch --unshallow` gets them.");
  }
  const commits = await unimported(file, all, known ?? {});
  const times = timesOf(commits, await databaseTime(sql));
  let previous = known?.lastCommit?.hash ?? null;

  const files = commits.flatMap(({ hash, path: committed, blob }, index): DatedFile[] => {
    const name = `${committed} at ${hash.slice(0, 8)}`;
    if (!blob) {
      onWarning?.(`${name}: the commit deletes the file. Its records stay as they are.`);
      return [];
    }
    async function onWritten(tx: Sql, at: Instant) {
      const moved = await tx.query(
        "UPDATE tidemark.source SET last_commit = $2 WHERE id = $1 AND last_commit->>'hash' IS NOT DISTINCT FROM $3 RETURNING id",
        [source, JSON.stringify({ hash, blob, at }), previous],
      );
      if (!moved.length)
        throw new TidemarkError("UNAVAILABLE", `Another import of ${source} is replaying its commits.`);
      previous = hash;
    }
    // A reader that gives up would leave git waiting to write, and the command waiting for git.
    const streams: Readable[] = [];
    function open() {
      streams.push(file.open(blob as string));
      return streams.at(-1) as Readable;
    }
    function close() {
      for (const stream of streams.splice(0)) stream.destroy();
    }
    return [{ path: committed, observedAt: times[index] as Instant, stored: { name, open }, onWritten, close }];
  });
  return { files, earlier: all.length - commits.length };
}
