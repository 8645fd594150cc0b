import { Command } from "commander";
import { parseDuration, parseInstant } from "../records/time.ts";
import { withDatabase } from "./database.ts";
import { printTable } from "./table.ts";

const keys = () => import("../access/keys.ts");

const expiryOf = (text: string) =>
  new Date(text.includes("-") ? parseInstant(text, "--expires") : Date.now() + parseDuration(text, "--expires"));

interface CreateOptions {
  plan?: string;
  admin?: boolean;
  name?: string;
  expires?: string;
  json?: boolean;
}

const create = new Command("create")
  .description("make a key and print it, once")
  .option("--plan <name>", "its plan; `tidemark plans list` shows them")
  .option("--admin", "it may write, and has no rate or quota")
  .option("--name <text>", "whose it is, for `keys list`")
  .option("--expires <when>", "a duration such as 30d, or a date or time")
  .option("--json", "print {id, key}")
  .action(async ({ expires, json, ...options }: CreateOptions) => {
    const expiresAt = expires === undefined ? undefined : expiryOf(expires);
    const made = await withDatabase(async (db) => (await keys()).createKey(db, { ...options, expiresAt }));
    if (json) return console.log(JSON.stringify(made));
    console.log(made.key);
    console.error(`Its id is ${made.id}. Keep the key now: it cannot be shown again.`);
  });

const list = new Command("list")
  .description("show each key's id, plan, state and use of its quota")
  .option("--json", "print them as JSON")
  .action(async ({ json }: { json?: boolean }) => {
    const all = await withDatabase((await keys()).listKeys);
    if (json) return console.log(JSON.stringify(all));
    if (!all.length) return console.log("No keys yet. `tidemark keys create --plan free` makes one.");
    printTable(
      ["ID", "NAME", "PLAN", "STATE", "QUOTA USED", "CREATED", "EXPIRES"],
      all.map(({ id, name, plan, state, quotaUsed, createdAt, expiresAt }) => [
        ...[id, name, plan, state, quotaUsed],
        ...[createdAt, expiresAt].map((time) => time?.toISOString()),
      ]),
    );
  });

const revoke = new Command("revoke")
  .description("stop a key on every node within seconds, open sockets included")
  .argument("<id>", "its id, or the key itself")
  .action(async (idOrKey: string) => {
    console.log(`Key ${await withDatabase(async (db) => (await keys()).revokeKey(db, idOrKey.trim()))} is revoked.`);
  });

export const keysCommand = new Command("keys")
  .description("create, list or revoke API keys")
  .addCommand(create)
  .addCommand(list)
  .addCommand(revoke);
