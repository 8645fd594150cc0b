import { Command } from "commander";
import type { Database } from "../db/database.ts";
import type { Webhook } from "../db/generated/prisma/client.ts";
import { invalid } from "../errors.ts";
import { parseInstant } from "../records/time.ts";
import { type ChangeFilterOptions, changeFilterOf, withChangeFilter } from "./change-filter-options.ts";
import { withOpenDatabase } from "./database.ts";
import { printTable } from "./table.ts";

const webhooks = () => import("../alerts/webhooks/webhooks.ts");

const readStatesOf = async (db: Database) => new (await import("../feed/state/tracker.ts")).ReadStateTracker(db, 0);

const batchOption = ["--batch <size>", "send up to this many events in a request, or none"] as const;

function batchSizeOf(text: string | undefined) {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text)) return Number(text);
  if (text === "none") return null;
  throw invalid(`--batch takes a number of events, or none; got ${JSON.stringify(text)}.`);
}

function printSecret({ id, secret }: Webhook, json: boolean | undefined) {
  if (json) return console.log(JSON.stringify({ id, secret }));
  console.log(secret);
  console.error(`The webhook's id is ${id}. Keep the secret now: it is not shown again.`);
}

/** A saved search's webhook is its owner's. */
async function callerFor(db: Database, { search, admin }: { search?: string; admin?: boolean }) {
  const { ADMIN, LOCAL } = await import("../access/caller.ts");
  if (search === undefined) return admin ? ADMIN : LOCAL;
  if (admin) throw invalid("A saved search's webhook has the rights of that search's owner. Leave --admin out.");
  const found = await db.prisma.savedSearch.findUnique({ where: { id: search }, select: { owner: true } });
  if (!found) throw invalid("There is no such saved search. `tidemark searches list` shows them.");
  return new (await import("../alerts/owners.ts")).Owners(db).callerOf(found.owner);
}

interface CreateOptions extends ChangeFilterOptions {
  search?: string;
  after?: string;
  batch?: string;
  snapshots?: boolean;
  admin?: boolean;
  json?: boolean;
}

const create = withChangeFilter(new Command("create"))
  .description("start posting the feed, or a saved search's matches, and print the secret, once")
  .argument("<url>", "the endpoint")
  .option("--search <id>", "follow this saved search, for its owner")
  .option("--after <cursor>", "start just past this cursor, instead of now")
  .option(...batchOption)
  .option("--snapshots", "send each record's document too")
  .option("--admin", "send what an admin sees: private tables, disabled sources and who wrote")
  .option("--json", "print {id, secret}")
  .action(async (url: string, options: CreateOptions) => {
    const { search: savedSearch, after, snapshots } = options;
    const filter = changeFilterOf(options);
    const wanted = { url, savedSearch, after, snapshots, batchSize: batchSizeOf(options.batch) };
    const made = await withOpenDatabase(async (db) =>
      (await webhooks()).createWebhook(db, await readStatesOf(db), await callerFor(db, options), {
        ...wanted,
        filter: Object.values(filter).some(Boolean) ? filter : null,
      }),
    );
    printSecret(made, options.json);
  });

const list = new Command("list")
  .description("show everyone's webhooks, with their state and how far behind they are")
  .option("--json", "print them as JSON")
  .action(async ({ json }: { json?: boolean }) => {
    const all = await withOpenDatabase((await import("../alerts/webhooks/status.ts")).readWebhookStandings);
    if (json) return console.log(JSON.stringify(all));
    if (!all.length) return console.log("No webhooks yet. `tidemark webhooks create URL` makes one.");
    printTable(
      ["ID", "OWNER", "ENDPOINT", "FOLLOWS", "STATUS", "BACKLOG", "ERROR"],
      all.map(({ id, owner, origin, savedSearch, status, backlog, lastError }) => [
        ...[id, owner, origin, savedSearch ? `search ${savedSearch}` : "feed"],
        ...[status.toLowerCase(), backlog, lastError],
      ]),
    );
  });

const onOne = (name: string, description: string) =>
  new Command(name).description(description).argument("<id>", "the webhook");

const attempts = onOne("attempts", "show its recent requests, latest first")
  .option("--json", "print them as JSON")
  .action(async (id: string, { json }: { json?: boolean }) => {
    const { attemptsOf, getWebhook } = await webhooks();
    const all = attemptsOf(await withOpenDatabase((db) => getWebhook(db.prisma, { id })));
    if (json) return console.log(JSON.stringify(all));
    printTable(
      ["AT", "MESSAGE", "EVENTS", "STATUS", "MS", "ERROR"],
      all.map(({ at, messageId, events, status, durationMs, error }) => [
        at,
        messageId,
        events,
        status,
        durationMs,
        error,
      ]),
    );
  });

type Work = (module: Awaited<ReturnType<typeof webhooks>>, db: Database) => Promise<unknown>;

async function manage(id: string, done: string, work: Work): Promise<void> {
  await withOpenDatabase(async (db) => work(await webhooks(), db));
  console.log(`Webhook ${id} is ${done}.`);
}

const update = onOne("update", "change its endpoint or its batches")
  .option("--url <url>", "the new endpoint")
  .option(...batchOption)
  .action((id: string, { url, batch }: { url?: string; batch?: string }) =>
    manage(id, "changed", ({ updateWebhook }, db) => updateWebhook(db, { id }, { url, batchSize: batchSizeOf(batch) })),
  );

const pause = onOne("pause", "stop sending; its events wait").action((id: string) =>
  manage(id, "paused", ({ pauseWebhook }, db) => pauseWebhook(db, { id })),
);

const resume = onOne("resume", "go on from its cursor at once").action((id: string) =>
  manage(id, "resumed", ({ resumeWebhook }, db) => resumeWebhook(db, { id })),
);

const rewind = onOne("rewind", "move its cursor, and resume it")
  .option("--after <cursor>", "go on just past this cursor")
  .option("--since <time>", "or from this date or time; with neither, from the oldest that is retained")
  .action((id: string, { after, since }: { after?: string; since?: string }) => {
    const to = { after, since: since && parseInstant(since, "--since") };
    return manage(id, "rewound", async ({ rewindWebhook }, db) =>
      rewindWebhook(db, await readStatesOf(db), { id }, to),
    );
  });

const rotate = onOne("rotate", "make a new secret and print it, once")
  .option("--overlap <duration>", "for how long the old secret signs too", "24h")
  .option("--json", "print {id, secret}")
  .action(async (id: string, { overlap, json }: { overlap: string; json?: boolean }) =>
    printSecret(await withOpenDatabase(async (db) => (await webhooks()).rotateSecret(db, { id }, overlap)), json),
  );

const remove = onOne("delete", "delete it with its attempts").action((id: string) =>
  manage(id, "deleted", ({ deleteWebhook }, db) => deleteWebhook(db, { id })),
);

export const webhooksCommand = new Command("webhooks").description("create, list or manage webhooks");
for (const command of [create, list, attempts, update, pause, resume, rewind, rotate, remove]) {
  webhooksCommand.addCommand(command);
}
