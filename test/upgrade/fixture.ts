import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import { root } from "../support/cli.ts";
import { runSql } from "../support/cluster.ts";
import type { Step } from "./installation.ts";

export type Backend = "postgres" | "embedded";

/** Steps by the title of their test, each with the answer that the release gave. */
export type Recording = Record<string, (Step & { answer: unknown })[]>;

const FOLDER = join(root, "test/upgrade/releases");

export const releases = () => readdirSync(FOLDER);

export const fixturePath = (release: string, name = "") => join(FOLDER, release, name);

export const readFixture = (release: string, name: string) => readFileSync(fixturePath(release, name), "utf8");

/** The checksums that the migrator compares, by name and in order. */
export function migrationsOf(checkout: string): [name: string, checksum: string][] {
  const folder = join(checkout, "prisma/migrations");
  const sqlOf = (name: string) => readFileSync(join(folder, name, "migration.sql"), "utf8").replaceAll("\r\n", "\n");
  const names = readdirSync(folder).filter((name) => /^\d/.test(name));
  return names.sort().map((name) => [name, hash("sha256", sqlOf(name))]);
}

/** Stores a working folder, and refuses one that names any of `privatePaths`. */
export function pack(release: string, backend: Backend, folder: string, privatePaths: string[]) {
  const flags = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner"];
  const tar = execFileSync("tar", ["-c", ...flags, "-f", "-", "."], { cwd: folder, maxBuffer: Infinity });
  const leaked = privatePaths.find((path) => tar.includes(path));
  if (leaked) throw new Error(`The ${backend} fixture holds the path ${leaked}.`);
  // A window this wide sees that Postgres's three databases are nearly the same.
  const params = { [constants.BROTLI_PARAM_LGWIN]: 24, [constants.BROTLI_PARAM_QUALITY]: 10 };
  writeFileSync(fixturePath(release, `${backend}.tar.br`), brotliCompressSync(tar, { params }));
}

/** Fills a working folder. With the URL of an empty database it takes the Postgres fixture, else the embedded one. */
export async function unpack(release: string, folder: string, url?: string) {
  const input = brotliDecompressSync(readFileSync(fixturePath(release, `${url ? "postgres" : "embedded"}.tar.br`)));
  execFileSync("tar", ["-x", "-f", "-"], { cwd: folder, input });
  if (url) await runSql(url, readFileSync(join(folder, "database.sql"), "utf8"));
}
