import fs from "node:fs";
import { mkdir, open, readdir, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { inspect } from "node:util";
import { type Extension, PGlite } from "@electric-sql/pglite";

/** The Postgres inside the pinned PGlite. */
const MAJOR = "19";
/** How an ordinary SQL error unwinds out of the WebAssembly. */
const SQL_ERROR_STATUS = 100;
const FILES_AT_ONCE = 32;

interface Runtime {
  NODEFS: { stream_ops: { fsync?: (stream: { nfd: number }) => number } };
}

/** PGlite's file system has no fsync, so every call of Postgres's would succeed without doing anything. */
const realFsync: Extension = {
  name: "fsync",
  async setup(_postgres, options) {
    const install = ({ NODEFS }: Runtime) => {
      NODEFS.stream_ops.fsync = ({ nfd }) => {
        fs.fsyncSync(nfd);
        return 0;
      };
    };
    return { emscriptenOpts: { ...options, preRun: [...options.preRun, install] } };
  },
};

/** -F turns fsync off, and the default fdatasync cannot be hooked. */
const startParams = [...PGlite.defaultStartParams.filter((flag) => flag !== "-F"), "-c", "wal_sync_method=fsync"];

/** Starts Postgres on `directory`, creating it first if need be. The caller holds the lock. */
export async function openCluster(directory: string): Promise<PGlite> {
  if (!fs.existsSync(directory)) await createCluster(directory);
  const major = (await readFile(join(directory, "PG_VERSION"), "utf8")).trim();
  if (major !== MAJOR) {
    throw new Error(
      `it was written by Postgres ${major}, and this Tidemark embeds Postgres ${MAJOR}. ` +
        "Copy its data out with the Tidemark that wrote it, or choose another TIDEMARK_DATA_DIR.",
    );
  }
  let complaint = "";
  const onStderr = (line: string) => {
    if (!/\] (FATAL|PANIC): /.test(line)) return false;
    complaint = line;
    fs.writeSync(2, `${line}\n`);
    return false;
  };
  return PGlite.create(directory, { startParams, extensions: { realFsync }, onStderr }).catch((error) => {
    throw new Error(`Postgres did not start: ${complaint || error.message}`);
  });
}

/**
 * PGlite swallows a trap, a stack overflow or a failed fsync and goes on to the next message, which may commit half a
 * statement. Ending the thread is the one way out that it cannot catch. The next start recovers from the log.
 */
export function exitOnCrash({ Module: runtime }: PGlite) {
  const handleMessage = runtime._PostgresMainLoopOnce;
  runtime._PostgresMainLoopOnce = () => {
    try {
      handleMessage();
    } catch (error) {
      if ((error as { status?: number }).status === SQL_ERROR_STATUS) throw error;
      fs.writeSync(2, `${new Date().toISOString()} Postgres crashed: ${inspect(error)}\n`);
      process.exit(1);
    }
  };
}

/** The directory appears whole or not at all. */
async function createCluster(directory: string) {
  const draft = `${directory}.new`;
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft, { mode: 0o700 });
  await (await PGlite.create(draft)).close();
  const paths = [draft, ...(await readdir(draft, { recursive: true })).map((name) => join(draft, name))];
  while (paths.length > 0) await Promise.all(paths.splice(0, FILES_AT_ONCE).map(flush));
  await rename(draft, directory);
  await flush(dirname(directory));
}

async function flush(path: string) {
  const file = await open(path);
  await file.sync().finally(() => file.close());
}
