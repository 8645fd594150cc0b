// The lock is a directory that holds its owner's listening socket. Only a living process answers on a socket, so
// neither SIGKILL nor a reused pid fools it. It is race-free because rename replaces a directory only when that is
// empty, and because each socket has a name of its own, so clearing a dead one can never remove its successor.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { connect, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { ignoring } from "../../errors.ts";

/** Makes `server` the holder of the lock until its process ends, unless the lock is taken. */
export async function claimLock(socketDir: string, server: Server): Promise<boolean> {
  const name = randomBytes(6).toString("hex");
  const claim = join(socketDir, name);
  await mkdir(claim);
  try {
    await once(server.listen(join(claim, name)), "listening");
    const won = rename(claim, join(socketDir, "lock")).then(() => true);
    return (await won.catch(ignoring("ENOTEMPTY", "EEXIST"))) ?? false;
  } finally {
    await rm(claim, { recursive: true, force: true });
  }
}

/** Connects to the holder of the lock, or frees the lock if the holder has died. */
export async function reachHolder(socketDir: string): Promise<Socket | undefined> {
  const lock = join(socketDir, "lock");
  const [name] = (await readdir(lock).catch(ignoring("ENOENT"))) ?? [];
  if (!name) return undefined;
  const path = join(lock, name);
  const socket = await tryConnect(path);
  if (!socket) await rm(path, { force: true });
  return socket;
}

/** Undefined when nobody listens. */
export async function tryConnect(path: string): Promise<Socket | undefined> {
  const socket = connect(path);
  return (await once(socket, "connect").catch(ignoring("ECONNREFUSED", "ECONNRESET", "ENOENT"))) && socket;
}
