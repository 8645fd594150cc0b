import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { installation } from "./installation.ts";
import { LISTINGS, TABLES } from "./listings.ts";

/** Lists whose cursors a user has saved, after a first page of two. */
export const PAGED = {
  feed: 'changes(first: $first, after: $after, filter: {sources: ["agency", "tenders"]})',
  sync: 'sync(subject: "subsidy", first: $first, after: $after)',
  filteredSync:
    'sync(subject: "subsidy", filter: {statuses: [OPEN], regions: ["flanders"]}, first: $first, after: $after)',
  tableSync: 'sync(subject: "public.bills", first: $first, after: $after)',
  catalogue: 'catalogueAsOf(subject: "subsidy", at: "2025-03-03", first: $first, after: $after)',
  words: 'subsidies(q: "solar OR invented", first: $first, after: $after)',
  closing: "subsidies(orderBy: CLOSES_SOONEST, first: $first, after: $after)",
  updated: "subsidies(orderBy: RECENTLY_UPDATED, first: $first, after: $after)",
  amount: "subsidies(orderBy: AMOUNT_DESC, first: $first, after: $after)",
};

export const pageQuery = (list: string, selection: string) =>
  `query ($first: Int = 200, $after: String) { page: ${list} { ${selection} } }`;

export const MIRRORS = {
  "all.jsonl": [],
  "open.jsonl": ["--status", "open", "--region", "flanders"],
  "bills.jsonl": ["--subject", "public.bills"],
};

/** Uses a release as its users do, and gives what they would have saved outside the database and the folder. */
export async function writeHistory(build: string, folder: string, databaseUrl?: string) {
  const tidemark = installation(build, folder, databaseUrl);
  const run = (line: string, env = {}) => tidemark.command(line.split(" "), env);
  const json = async (line: string) => JSON.parse(await run(`${line} --json`));
  for (const [name, records] of Object.entries(LISTINGS)) writeFileSync(join(folder, name), JSON.stringify(records));

  // Unlike a server, this connection publishes nothing.
  const { openDatabase, readSettings } = await import(pathToFileURL(join(build, "index.js")).href);
  const db = await openDatabase(
    readSettings({ DATABASE_URL: databaseUrl, TIDEMARK_DATA_DIR: join(folder, ".tidemark") }),
  );
  try {
    await run("import agency-1.json --source agency --observed-at 2025-01-10");
    const pruned: string = (await json("dump old-dump")).cursor;
    await run("import agency-2.json --source agency --observed-at 2025-01-20");
    await run("tick --at 2025-01-21", { TIDEMARK_RETENTION: "0" });

    await run("import agency-3.json --source agency --observed-at 2025-02-01 --complete");
    for (const day of ["02-16", "03-01", "03-07"]) await run(`tick --at 2025-${day}`);
    await run("import hidden.json --source hidden --observed-at 2025-04-01");
    await run("import tenders-1.json --source tenders --subject notice --observed-at 2025-04-01");

    await db.query(TABLES);
    await run("track bills --dates --ignore source_hash --public");
    await run("track signatures --dates-parent bill_id --public");
    await run("track notes --key code");
    await run("track drafts --public");

    await run("plans set archive --features search,history,as_of --rate 1000 --quota 1000000 --per month --sockets 5");
    await run("plans set free --quota 20000");
    const newKey = async (options: string): Promise<string> => (await json(`keys create ${options}`)).key;
    const keys = {
      admin: await newKey("--admin --name Operator"),
      pro: await newKey("--plan pro --expires 2999-01-01"),
      developer: await newKey("--plan developer"),
      archive: await newKey("--plan archive --name Library"),
      expired: await newKey("--plan pro --expires 2s"),
      revoked: await newKey("--plan pro"),
    };
    await run(`keys revoke ${keys.revoked}`);

    const admin = await tidemark.api(keys.admin);
    const cursorOf = async (list: string, first: number): Promise<string> =>
      (await admin.query(pageQuery(list, "pageInfo { endCursor }"), { first })).page.pageInfo.endCursor;
    const cursors = [];
    for (const [name, list] of Object.entries(PAGED)) {
      cursors.push({ name, list, at: "after a page", after: await cursorOf(list, 2) });
      if (/sync|feed/i.test(name)) cursors.push({ name, list, at: "at the end", after: await cursorOf(list, 100) });
    }
    const { subsidy } = await admin.query(
      '{ subsidy(id: "agency:solar") { versions(first: 2) { pageInfo { endCursor } } } }',
    );
    for (const [file, options] of Object.entries(MIRRORS))
      await tidemark.command(["mirror", "$URL", "--into", file, ...options]);
    const dump: { cursor: string; watermark: string } = await json("dump dump");

    await run("import agency-4.json --source agency --complete --grace 99999d");
    await run("import tenders-2.json --source tenders");
    await admin.query(`mutation {
      twin: removeRecord(id: "agency:twin", duplicateOf: "agency:solar") { version }
      returns: removeRecord(id: "agency:returns") { version }
      restoreRecord(id: "agency:returns") { version } }`);
    await run("source disable hidden");
    await db.query(`
      INSERT INTO tidemark.subsidy (id, titles, application_window)
        VALUES ('desk:typed', '{"en": "Typed in SQL, invented"}', '{"opens_at": "2990-01-01T00:00:00Z"}');
      INSERT INTO tidemark.notice (id, titles, related_ids)
        VALUES ('counter:typed', '{"en": "Typed in SQL, invented"}', '{other,tenders:bridge}');
      UPDATE bills SET title = 'Invented bill on wild bees' WHERE id = 1;
      DELETE FROM bills WHERE id = 6`);
    await run("untrack drafts");
    await tidemark.stop();

    // No clock runs after this import, so its record is still open past its deadline.
    await run("import overdue.json --source overdue --subject notice --observed-at 2025-07-01");
    await db.query(`UPDATE tidemark.subsidy SET issuer = 'Renamed Agency' WHERE id = 'agency:returns'`);
    await db.query(`UPDATE tidemark.subsidy SET topics = '{mobility}' WHERE id = 'agency:returns';
      DELETE FROM tidemark.notice WHERE id = 'tenders:paper';
      UPDATE bills SET budget = 5 WHERE id = 2; INSERT INTO signatures VALUES (2, 'bo')`);
    const [{ ids, events, now }] = await db.query(`SELECT array_agg(DISTINCT record_id) AS ids, now(),
        (SELECT count(*) FROM tidemark.event) + count(*) FILTER (WHERE NOT EXISTS (
          SELECT FROM tidemark.span s WHERE s.record_id = v.record_id AND s.version >= v.version)) AS events
      FROM tidemark.version v`);
    const versionsCursor: string = subsidy.versions.pageInfo.endCursor;
    return {
      keys,
      cursors,
      versionsCursor,
      pruned,
      dump,
      ids: ids as string[],
      events: events as number,
      now: now as string,
    };
  } finally {
    await tidemark.stop();
    await db.close();
  }
}

export type Saved = Awaited<ReturnType<typeof writeHistory>>;
