// What the read suites ask of Tidemark, and the random draws that they ask it about.
import { feedCursor } from "../../src/feed/position.ts";
import { DAY_MS, DEADLINE_DAYS, FIRST_DEADLINE, idOf, observedAt, REGIONS, VERSIONS } from "../data/documents.ts";
import { type Random, seeded } from "../data/random.ts";
import { ask, type Requests } from "../harness/http.ts";
import { sql } from "../harness/postgres.ts";

const DRAWS = 100_000;

/** A server on a data set. */
export interface Site {
  url: string;
  databaseUrl: string;
  /** In each copy. */
  records: number;
  copies: number;
}

type Size = Pick<Site, "records" | "copies">;

/** Of history, from 0 to 1. */
type Stretch = [from: number, to: number];
const WHOLE: Stretch = [0, 1];

export function draws<Draw>(draw: (random: Random) => Draw): Draw[] {
  const random = seeded(4);
  return Array.from({ length: DRAWS }, () => draw(random));
}

const within = (random: Random, [from, to]: Stretch) => from + random.fraction() * (to - from);
const anyId = (random: Random, { records, copies }: Size) => idOf(random.below(records), random.below(copies));

const FEED_PAGE = `query ($after: String) {
  changes(first: 100, after: $after) {
    nodes {
      seq type subjectId version occurredAt changes { field before after } summary { title { en } status closesAt }
    }
    pageInfo { hasNextPage endCursor }
  }
}`;

export const SYNC_PAGE = `query ($after: String, $first: Int = 100) {
  sync(subject: "subsidy", first: $first, after: $after) {
    nodes { ... on Version { subjectId version document } ... on Tombstone { subjectId reason } }
    pageInfo { hasNextPage endCursor }
  }
}`;

/** `seqs` are the positions that its cursors stand for. */
export type Pages = Requests & { seqs: number[] };

export async function feedPages({ databaseUrl, records, copies }: Site, stretch = WHOLE): Promise<Pages> {
  const seqs = draws((random) => 1 + Math.floor(within(random, stretch) * (records * copies * VERSIONS - 101)));
  const positions = await sql<{ seq: number; nonce: string }>(
    databaseUrl,
    `SELECT seq::int, nonce FROM unnest($1::bigint[]) WITH ORDINALITY drawn (seq, place)
     JOIN tidemark.event USING (seq) ORDER BY place`,
    [seqs],
  );
  return { query: FEED_PAGE, variables: positions.map((position) => ({ after: feedCursor(position) })), seqs };
}

/** Pages of one first pass, which begins now. */
async function syncPages({ url, databaseUrl }: Site, stretch = WHOLE): Promise<Pages> {
  const open = await sql<{ seq: number }>(
    databaseUrl,
    "SELECT seq::int FROM tidemark.span WHERE subject = 'subsidy' AND until_seq IS NULL ORDER BY span.seq",
  );
  const seqs = draws((random) => open[Math.floor(within(random, stretch) * (open.length - 101))]?.seq as number);
  const { sync } = await ask<{ sync: { pageInfo: { endCursor: string } } }>(url, SYNC_PAGE);
  // A pass's cursor ends in how far it has come. Editing that spares a walk through every page.
  const cursor = Buffer.from(sync.pageInfo.endCursor, "base64url").toString();
  const cursorAt = (seq: number) => Buffer.from(cursor.replace(/\d+$/, String(seq))).toString("base64url");
  return { query: SYNC_PAGE, variables: seqs.map((seq) => ({ after: cursorAt(seq) })), seqs };
}

const filteredLists = (): Requests => ({
  query: `query ($region: String!, $closesAfter: DateTime) {
    subsidies(first: 50, orderBy: CLOSES_SOONEST, filter: { statuses: [OPEN], regions: [$region], closesAfter: $closesAfter }) {
      nodes { id title status issuer regions url applicationWindow { closesAt } funding { amountMax currency } }
      pageInfo { hasNextPage }
    }
  }`,
  variables: draws((random) => ({
    region: random.pick(REGIONS),
    closesAfter: new Date(FIRST_DEADLINE + random.fraction() * DEADLINE_DAYS * DAY_MS),
  })),
});

export const recordsById = (site: Size): Requests => ({
  query: `query ($id: ID!) {
    subsidy(id: $id) {
      id title description status issuer regions topics url applicationWindow { closesAt } funding { amountMax currency }
    }
  }`,
  variables: draws((random) => ({ id: anyId(random, site) })),
});

const histories = (site: Site, stretch = WHOLE): Requests => ({
  query: `query ($id: ID!, $at: DateTime!) {
    subsidy(id: $id) {
      versions(first: 10) { nodes { version validFrom title status } }
      asOf(at: $at) { version title status applicationWindow { closesAt } funding { amountMax } }
    }
  }`,
  variables: draws((random) => ({
    id: anyId(random, site),
    at: new Date(observedAt(1 + within(random, stretch) * VERSIONS)),
  })),
});

export const READS = {
  feed: { name: "Feed page of 100", requests: feedPages },
  list: { name: "Filtered list of 50", requests: filteredLists },
  record: { name: "Record by id", requests: recordsById },
  history: { name: "Versions with asOf", requests: histories },
  sync: { name: "Sync page of 100", requests: syncPages },
} satisfies Record<string, { name: string; requests(site: Site): Requests | Promise<Requests> }>;

export type Read = keyof typeof READS;

export const forEachRead = <Case>(make: (read: Read) => Case) =>
  Object.fromEntries((Object.keys(READS) as Read[]).map((read) => [read, make(read)]));

export const latestCursor = async (url: string) =>
  (await ask<{ changes: { latestCursor: string } }>(url, "{ changes(last: 1) { latestCursor } }")).changes.latestCursor;

export const askDigest = (url: string) => ask(url, `{ sync(subject: "subsidy", first: 0) { digest } }`);

/** Random requests take this long to fill Tidemark's cache. */
const FILL_SECONDS: Record<Read, number> = { feed: 45, list: 30, record: 75, history: 60, sync: 20 };

export const fillSeconds = (read: Read, scale: number) => Math.ceil(FILL_SECONDS[read] * Math.min(1, scale * 2));
