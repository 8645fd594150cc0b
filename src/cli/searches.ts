import { Command } from "commander";
import { invalid } from "../errors.ts";
import { withDatabase } from "./database.ts";
import { type FilterOptions, filterOf, withFilterOptions } from "./filter-options.ts";
import { printTable } from "./table.ts";

const searches = () => import("../alerts/saved-searches.ts");
const owners = () => import("../alerts/owners.ts");

const OWNER = "key:ID, user:ID, admin or local";

type SaveOptions = FilterOptions & { subject: string; q?: string; owner: string };

const save = withFilterOptions(new Command("save"))
  .description("watch a search from now on, and print its id")
  .argument("<name>", "what to call it")
  .option("--q <words>", "its words")
  .option("--closes-within <duration>", "only records that close within this time, such as 30d")
  .option("--owner <owner>", OWNER, "local")
  .action(async (name: string, options: SaveOptions) => {
    const search = { name, subject: options.subject, q: options.q, filter: filterOf(options) };
    const { id } = await withDatabase(async (db) =>
      (await searches()).saveSearch(db, await (await owners()).ownerNamed(db, options.owner), search),
    );
    console.log(id);
  });

const list = new Command("list")
  .description("show each saved search's owner, state and number of matches")
  .option("--owner <owner>", OWNER)
  .option("--json", "print them as JSON")
  .action(async ({ owner, json }: { owner?: string; json?: boolean }) => {
    const all = await withDatabase(async (db) => (await searches()).listSearches(db, owner));
    if (json) return console.log(JSON.stringify(all));
    if (!all.length) return console.log("No saved searches. `tidemark searches save NAME --q WORDS` makes one.");
    printTable(
      ["ID", "OWNER", "NAME", "STATE", "MATCHES", "SUBJECT", "Q", "FILTER"],
      all.map(({ id, owner, name, state, matches, subject, q, filter }) => [
        ...[id, owner, name, state, matches, subject, q],
        JSON.stringify(filter).replace(/^\{\}$/, "-"),
      ]),
    );
  });

const rename = new Command("rename")
  .description("give a saved search another name")
  .argument("<id>", "as `searches list` shows it")
  .argument("<name>", "its new name")
  .action(async (id: string, name: string) => {
    await withDatabase(async (db) => (await searches()).renameSearch(db, id, name));
    console.log(`Search ${id} is renamed.`);
  });

const remove = new Command("delete")
  .description("delete a saved search with its matches and deliveries, or all that an owner has saved")
  .argument("[id]", "as `searches list` shows it")
  .option("--owner <owner>", `in place of an id: ${OWNER}. Their webhooks go too`)
  .action(async (id: string | undefined, { owner }: { owner?: string }) => {
    if (id !== undefined && owner === undefined) {
      await withDatabase(async (db) => (await searches()).deleteSearch(db, id));
    } else if (id === undefined && owner !== undefined) {
      await withDatabase(async (db) => (await owners()).deleteOwner(db, owner));
    } else throw invalid("Give either a search's id or --owner.");
    console.log(id ? `Search ${id} is deleted.` : `All that ${owner} had saved is deleted.`);
  });

const move = new Command("move")
  .description("give all that an owner has saved to a new key, with its ids and cursors")
  .argument("<owner>", OWNER)
  .argument("<key>", "the new key's id")
  .action(async (owner: string, key: string) => {
    const keyId = key.replace(/^key:/, "");
    await withDatabase(async (db) => (await owners()).moveOwner(db, owner, keyId));
    console.log(`All that ${owner} had saved now belongs to key:${keyId}.`);
  });

const plan = new Command("plan")
  .description("change the plan by which a user's alerts are sent, until they show a newer token")
  .argument("<owner>", "user:ID")
  .argument("<plan>", "`tidemark plans list` shows them")
  .action(async (owner: string, name: string) => {
    await withDatabase(async (db) => (await owners()).setOwnerPlan(db, owner, name));
    console.log(`The alerts of ${owner} now go by the plan ${name}.`);
  });

export const searchesCommand = new Command("searches")
  .description("save, list and manage everyone's saved searches")
  .addCommand(save)
  .addCommand(list)
  .addCommand(rename)
  .addCommand(remove)
  .addCommand(move)
  .addCommand(plan);
