import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chmod, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { freePort, unprivilegedUser } from "./cluster.ts";

const program = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"]
  .map((folder) => join(folder, "pgbouncer"))
  .find(existsSync);

export const hasPgBouncer = !!program;

/** PgBouncer in transaction mode, in front of the database at a URL. */
export async function startPgBouncer(databaseUrl: string, poolSize: number) {
  if (!program) throw new Error("Install PgBouncer.");
  const { hostname, port, username, password } = new URL(databaseUrl);
  const folder = await mkdtemp(join(tmpdir(), "tidemark-pgbouncer-"));
  const url = Object.assign(new URL(databaseUrl), { hostname: "127.0.0.1", port: await freePort() });
  await chmod(folder, 0o755);
  await writeFile(
    join(folder, "pgbouncer.ini"),
    `[databases]
* = host=${hostname} port=${port || 5432} user=${username} ${password && `password=${password}`}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${url.port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = ${poolSize}
server_login_retry = 1
`,
  );
  const child = spawn(program, [join(folder, "pgbouncer.ini")], { ...unprivilegedUser() });
  const exited = once(child, "exit");
  await new Promise<void>((resolve, reject) => {
    child.stderr.on("data", (text) => `${text}`.includes("process up") && resolve());
    exited.then(() => reject(new Error("PgBouncer did not start.")), reject);
  });
  return {
    url: url.href,
    async stop() {
      child.kill("SIGKILL");
      await exited;
      await rm(folder, { recursive: true });
    },
  };
}
