// What is asked of a stored installation. No step selects a new cursor or the time of a new write.
import { MIRRORS, PAGED, pageQuery, type Saved } from "./history.ts";
import type { Step } from "./installation.ts";

const REMOVAL = "removal { reason canonicalId }";
const CHANGES = "changes { field before after }";
const CONTENT = `version document contentHash cause ${REMOVAL} ${CHANGES}`;
const EVENT = `seq type categories subjectId version cause ${REMOVAL} ${CHANGES}`;
const ENTRIES = `totalCount digest nodes {
  ... on Version { subjectId version contentHash } ... on Tombstone { subjectId version reason canonicalId currentStatus } }`;
const HITS = "totalCount nodes { id version status }";
const TABLES = ["bills", "signatures", "notes", "drafts"].map((table) => `public.${table}`);

const command = (line: string, omit?: string[]): Step => ({ about: line, command: line.split(" "), omit });
const sql = (about: string, text: string): Step => ({ about, sql: text });
const asker =
  (key?: string) =>
  (about: string, query: string, variables?: object): Step => ({
    about,
    query: query.replace(/\s+/g, " "),
    variables,
    key,
  });

const fieldOf = (id: string) =>
  id.startsWith("public.") ? "row" : /^(tenders|counter):/.test(id) ? "notice" : "subsidy";
const recordQuery = (id: string, selection: string) => `{ ${fieldOf(id)}(id: ${JSON.stringify(id)}) { ${selection} } }`;

function selectionOf(list: string) {
  if (list.startsWith("changes")) return "nodes { seq type subjectId }";
  if (list.startsWith("sync")) return ENTRIES;
  return list.startsWith("catalogue") ? "totalCount nodes { subjectId version }" : HITS;
}

function history({ keys, ids, events }: Saved): Step[] {
  const ask = asker(keys.admin);
  const versions = `createdAt updatedAt ${REMOVAL} asOf(at: "2025-03-03") { version }
    versions(first: 20) { totalCount nodes { id validFrom validTo recordedAt ${CONTENT} } }`;
  const summary = "summary { title { all } status closesAt regions topics issuer sourceId }";
  return [
    ...ids.filter((id) => id !== "overdue:late").map((id) => ask(`versions of ${id}`, recordQuery(id, versions))),
    ask("stored and pending events", `{ changes(first: ${events}) { nodes { id occurredAt ${EVENT} ${summary} } } }`),
    ask("the end of the feed", "{ changes(last: 2) { latestSeq nodes { seq type subjectId version cause } } }"),
    ...['{regions: ["brussels"]}', '{topics: ["45"]}', '{types: ["subsidy.closing_soon", "subsidy.removed"]}'].map(
      (filter) => ask(`events for ${filter}`, `{ changes(first: 100, filter: ${filter}) { nodes { seq } } }`),
    ),
    ...["subsidy", "notice", ...TABLES].map((subject) =>
      ask(`digest of ${subject}`, `{ sync(subject: "${subject}") { ${ENTRIES} } }`),
    ),
    ...["2025-01-15", "2025-02-20", "2025-05-01"].map((at) =>
      ask(
        `catalogue at ${at}`,
        `{ catalogueAsOf(subject: "subsidy", at: "${at}") { nodes { subjectId version contentHash } } }`,
      ),
    ),
    ask("sources", "{ sources { id subject enabled recordCount lastImportAt } }"),
  ];
}

function search({ keys }: Saved): Step[] {
  const ask = asker(keys.pro);
  const counts =
    "counts { statuses { value count } regions { value count } topics { value count } sources { value count } }";
  const words = [
    "solar",
    "panel school",
    "school",
    "ecole",
    "waermepumpen",
    '"heat pump"',
    "solar -farms",
    "wind OR bicycle",
    "renamed",
  ];
  const filters = [
    "statuses: [ANNOUNCED, CLOSED]",
    "amountAtLeast: 1200",
    'closesAfter: "2995-01-01"',
    'instrumentTypes: ["loan"]',
  ];
  return [
    ...words.map((q) => ask(`search for ${q}`, `query ($q: String) { subsidies(q: $q) { ${HITS} } }`, { q })),
    ...filters.map((filter) => ask(`filter by ${filter}`, `{ subsidies(filter: {${filter}}) { ${HITS} } }`)),
    ask("counts", `{ subsidies { ${HITS} ${counts} } }`),
    ask(
      "notices",
      `{ notices(q: "bridges") { ${HITS} nodes { relatedIds } } cpv: notices(filter: {topics: ["45"]}) { ${HITS} } }`,
    ),
  ];
}

function cursors({ keys, cursors, versionsCursor, pruned, dump }: Saved): Step[] {
  const ask = asker(keys.admin);
  const resume = (about: string, list: string, after: string) =>
    ask(about, pageQuery(list, selectionOf(list)), { after });
  return [
    ...cursors.map(({ name, list, at, after }) => resume(`cursor of ${name}, ${at}`, list, after)),
    ask(
      "cursor of versions",
      recordQuery("agency:solar", `versions(first: 9, after: "${versionsCursor}") { nodes { version } }`),
    ),
    resume("refused: the cursor of a pruned event", PAGED.feed, pruned),
    ask("refused: a pruned time", '{ changes(since: "2025-01-01") { nodes { seq } } }'),
    resume("feed from a dump's cursor", PAGED.feed, dump.cursor),
    resume("sync from a dump's cursor", PAGED.sync, dump.cursor),
    ask(
      "sync from a dump's watermark",
      `{ sync(subject: "subsidy", updatedSince: "${dump.watermark}") { ${ENTRIES} } }`,
    ),
  ];
}

function access({ keys }: Saved): Step[] {
  const { expired, revoked, ...valid } = keys;
  const viewer = "{ viewer { plan features } }";
  return [
    ...Object.entries(valid).map(([name, key]) => asker(key)(`the ${name} key`, viewer)),
    asker(expired)("refused: an expired key", viewer),
    asker(revoked)("refused: a revoked key", viewer),
    asker(keys.archive)("refused: a feature that the plan lacks", "{ changes { latestSeq } }"),
    asker(keys.pro)("what only admins see", '{ row(id: "public.notes:n-1") { id } subsidy(id: "hidden:a") { title } }'),
    asker(keys.developer)("a public table", recordQuery("public.bills:1", "document")),
    command("plans list --json"),
    command("keys list --json", ["quotaUsed"]),
  ];
}

function copies(): Step[] {
  const mirror = (file: string, ...options: string[]) =>
    command(["mirror $URL --verify --json --into", file, ...options].join(" "));
  return [
    ...Object.entries(MIRRORS).map(([file, options]) => mirror(file, ...options)),
    mirror("from-dump.jsonl", "--from-dump dump"),
    mirror("bills-from-dump.jsonl", "--from-dump dump --subject public.bills"),
    command("dump new-dump --json", ["cursor", "watermark", "sha256"]),
  ];
}

/** The first writes come before any `tick` or `track`, so they meet the triggers as the upgrade left them. */
function tableWrites({ keys, now }: Saved): Step[] {
  const ask = asker(keys.admin);
  const moved = sql(
    "dates",
    `SELECT id, created_at > '${now}' AS created, updated_at > '${now}' AS updated FROM bills ORDER BY id`,
  );
  const written = [
    "bills:1",
    "bills:2",
    "bills:3",
    "bills:5",
    "bills:6",
    "bills:7",
    'signatures:["4","di"]',
    "notes:n-1",
    "notes:n-2",
    "drafts:1",
  ];
  return [
    sql("an ignored column, and the same values", "UPDATE bills SET source_hash = 'c', title = title"),
    moved,
    sql("a change", "UPDATE bills SET title = 'Invented bill on barges' WHERE id = 3"),
    sql("a link dates its parent", "INSERT INTO signatures VALUES (4, 'di')"),
    sql("a new row, and one that returns", "INSERT INTO bills (id, title) VALUES (6, 'Back'), (7, 'New')"),
    sql("a deletion that cascades", "DELETE FROM bills WHERE id = 5"),
    sql("a new key", "UPDATE notes SET code = 'n-2'"),
    sql("an untracked table", "UPDATE drafts SET body = 'Unseen'"),
    moved,
    command("track bills signatures notes"),
    sql(
      "the options outlast a new track",
      "UPDATE bills SET source_hash = 'd'; DELETE FROM signatures WHERE bill_id = 1",
    ),
    moved,
    ...written.map((id) =>
      ask(`versions of ${id}`, recordQuery(`public.${id}`, `versions(first: 9) { nodes { ${CONTENT} } }`)),
    ),
    command("tick"),
    ...TABLES.map((table) =>
      ask(
        `events of ${table}`,
        `{ changes(first: 100, filter: {subjects: ["${table}"]}) { nodes { type subjectId version } } }`,
      ),
    ),
    asker(keys.pro)("still private", '{ row(id: "public.notes:n-2") { id } }'),
    command("mirror $URL --verify --json --into bills.jsonl --subject public.bills"),
  ];
}

function catalogueWrites({ keys }: Saved): Step[] {
  const ask = asker(keys.admin);
  return [
    command("tick --json"),
    command("import tenders-2.json --source tenders --json"),
    command("import agency-5.json --source agency --complete --grace 99999d --json"),
    command("import agency-5.json --source agency --complete --grace 1s --json"),
    command("source enable hidden"),
    ask("a duplicate returns", 'mutation { restoreRecord(id: "agency:twin") { version contentHash } }'),
    sql("the same values", "UPDATE tidemark.subsidy SET titles = titles; UPDATE tidemark.notice SET titles = titles"),
    sql("a change", `UPDATE tidemark.subsidy SET titles = '{"en": "Tidal turbines"}' WHERE id = 'agency:phases'`),
    command("tick --json"),
    ask("new events", `{ changes(last: 12) { nodes { ${EVENT} } } }`),
    ask("search", `{ subsidies(q: "turbine OR hidden") { ${HITS} } }`),
    command("mirror $URL --verify --json --into all.jsonl"),
  ];
}

/** By the title of their test. Each list starts from the stored installation. */
export const stepsFor = (saved: Saved): Record<string, Step[]> => ({
  "versions, events, digests and search results are equal": [
    command("tick --json"),
    ...history(saved),
    ...search(saved),
  ],
  "cursors, keys, plans, dumps and mirror files go on working": [
    command("tick --json"),
    ...cursors(saved),
    ...access(saved),
    ...copies(),
  ],
  "tracked tables keep their options, and make versions and move dates": tableWrites(saved),
  "imports, mutations and SQL go on from the stored records": catalogueWrites(saved),
});
