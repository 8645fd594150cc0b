import { createServer } from "node:net";
import { prepareLayout } from "../db/embedded/layout.ts";
import { claimLock, reachHolder } from "../db/embedded/lock.ts";

/** Takes a folder's lock, which a killed process does not keep. Returns its release, or undefined if it is taken. */
export async function lock(folder: string) {
  const { socketDir } = await prepareLayout(folder);
  const clearIfDead = async () => void (await reachHolder(socketDir))?.destroy();
  const server = createServer((caller) => caller.destroy()).unref();
  await clearIfDead();
  if (!(await claimLock(socketDir, server))) return void server.close();
  return () => {
    server.close();
    return clearIfDead();
  };
}
