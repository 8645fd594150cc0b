import { createHash } from "node:crypto";
import { chmod, lstat, mkdir, realpath, symlink } from "node:fs/promises";
import { join } from "node:path";
import { ignoring } from "../../errors.ts";

/** macOS allows 103 bytes in a socket's path, and the names inside the socket directory take up to 26. */
const LONGEST_SOCKET_DIR = 77;
const PORT = 5432;

export interface Layout {
  /** Postgres's own files. */
  cluster: string;
  /** Holds the lock and the socket. Only its owner may enter, which is all the authentication there is. */
  socketDir: string;
  socket: string;
  /** Where the host answers standing queries. */
  standingSocket: string;
  log: string;
  url: string;
}

/** Creates what is missing of a data directory and says where its parts are. */
export async function prepareLayout(dataDir: string): Promise<Layout> {
  await mkdir(join(dataDir, "run"), { recursive: true, mode: 0o700 });
  const root = await realpath(dataDir);
  const run = join(root, "run");
  await chmod(run, 0o700);
  // psql reads a comma as a list of hosts.
  const socketDir = Buffer.byteLength(run) > LONGEST_SOCKET_DIR || run.includes(",") ? await shortcutTo(run) : run;
  return {
    cluster: join(root, "postgres"),
    socketDir,
    socket: join(socketDir, `.s.PGSQL.${PORT}`),
    standingSocket: join(socketDir, "standing"),
    log: join(root, "host.log"),
    url: `postgresql://postgres@localhost:${PORT}/postgres?host=${encodeURIComponent(socketDir)}&sslmode=disable`,
  };
}

async function shortcutTo(directory: string) {
  const uid = process.getuid?.();
  // Not TMPDIR, which may be long itself and differs between shells.
  const shortcuts = `/tmp/tidemark-${uid}`;
  await mkdir(shortcuts, { mode: 0o700 }).catch(ignoring("EEXIST"));
  const found = await lstat(shortcuts);
  if (!found.isDirectory() || found.uid !== uid || found.mode & 0o077) {
    throw new Error(`its path is too long for a socket, and ${shortcuts} is not private. Choose a shorter path.`);
  }
  const shortcut = join(shortcuts, createHash("sha256").update(directory).digest("hex").slice(0, 24));
  await symlink(directory, shortcut).catch(ignoring("EEXIST"));
  return shortcut;
}
