import { userInfo } from "node:os";
import type { Command } from "commander";
import type { Database } from "../db/database.ts";
import type { Author } from "../history/writer.ts";
import { loadSettings } from "./config.ts";

let givenReason: string | undefined;

/** Gives a command the option `--reason`, which `withDatabase` records. */
export const withReason = (command: Command) =>
  command.option("--reason <text>", "why, for the history of what this changes").hook("preAction", (own) => {
    givenReason = own.opts().reason;
  });

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run as a user id that has no name.
    return String(process.getuid?.());
  }
}

/** Runs work on the database that the config or the environment names. */
export async function withOpenDatabase<Result>(work: (db: Database) => Promise<Result>): Promise<Result> {
  const [{ openDatabase }, settings] = await Promise.all([import("../db/database.ts"), loadSettings()]);
  const db = await openDatabase(settings);
  try {
    return await work(db);
  } finally {
    await db.close();
  }
}

/** The same for a command, whose user is the actor of the versions that it writes. */
export async function withDatabase<Result>(
  work: (db: Database) => Promise<Result>,
  { reason = givenReason }: Pick<Author, "reason"> = {},
): Promise<Result> {
  const { actingAs } = await import("../history/writer.ts");
  return withOpenDatabase((db) => work(actingAs(db, { actor: `cli:${userName()}`, reason })));
}
