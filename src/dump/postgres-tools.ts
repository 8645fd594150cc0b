import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { invalid } from "../errors.ts";

/** The output of one of Postgres's programs. It throws at the end if the program failed. */
export async function* outputOf(
  program: "pg_dump" | "pg_restore",
  args: string[],
  { signal, env }: { signal?: AbortSignal; env?: Record<string, string> },
): AsyncGenerator<Buffer> {
  const child = spawn(program, args, { signal, env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  try {
    await once(child, "spawn");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    throw invalid(`${program} is not on the PATH. Install Postgres's client programs, or use --format jsonl.`);
  }
  const ended = Promise.all([once(child, "close"), text(child.stderr)]);
  ended.catch(() => {});
  try {
    yield* child.stdout;
    const [[code], complaint] = await ended;
    if (code !== 0) throw invalid(`${program} failed: ${complaint.trim().replace(/\s+/g, " ")}`);
  } finally {
    child.kill();
  }
}

/** A password must not show in the list of processes. */
export function connectionOf(databaseUrl: string): { dbname: string; env: Record<string, string> } {
  const [address = "", query] = databaseUrl.split(/\?(.*)/s);
  const parameters = new URLSearchParams(query);
  const [, before, inAddress, after] = /^(\w+:\/\/[^:/]*):([^/]*)(@.*)$/s.exec(address) ?? [];
  const password = parameters.get("password") ?? decodeURIComponent(inAddress ?? "");
  // Prisma's and node-postgres's own parameters are errors to libpq.
  const kept = [...parameters]
    .filter(([name]) => /^(host|port|user|options|ssl(mode|cert|key|rootcert)|channel_binding)$/.test(name))
    .map(([name, value]) => `${name}=${encodeURIComponent(value === "no-verify" ? "require" : value)}`);
  return {
    dbname: `${before ? before + after : address}${kept.length ? `?${kept.join("&")}` : ""}`,
    env: password ? { PGPASSWORD: password } : {},
  };
}
