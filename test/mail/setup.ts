import { expect } from "vitest";
import { createKey } from "../../src/access/keys.ts";
import { sendNow } from "../../src/alerts/mail/subscribe.ts";
import type { Plan } from "../../src/db/generated/prisma/client.ts";
import { publishPending } from "../../src/feed/publish/publish.ts";
import { apiAt, call, eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";
import { openSmtp, type Received } from "./smtp.ts";

export const PUBLIC_URL = "https://grants.example.org";

/** Text that must stay text. */
export const AWKWARD = `<b>R&amp;D</b> ]]> ]]> "x";y,z\\n\r\nEND:VEVENT\r\nBcc: eve@example.org\u0001\u000b\uffff <script>alert(1)</script>`;
export const AWKWARD_LINE = `<b>R&amp;D</b> ]]> ]]> "x";y,z\\n END:VEVENT Bcc: eve@example.org <script>alert(1)</script>`;

export const closing = (closes_at: string) => ({ application_window: { closes_at } });

const SAVE = `mutation ($name: String!, $filter: RecordFilter) {
  saveSearch(name: $name, subject: "subsidy", filter: $filter) { id feedUrl calendarUrl } }`;

export const EMAIL = `mutation ($id: ID!, $to: String, $every: String, $timeZone: String) {
  emailSavedSearch(id: $id, to: $to, every: $every, timeZone: $timeZone) { mail { to every timeZone status nextAt } } }`;

type Api = ReturnType<typeof apiAt>;
let sources = 0;

/** A saved search of a source of its own, so that tests can share a server. */
export async function watch(t: Tidemark, api: Api = t.admin, { name = "Energy", filter = {} } = {}) {
  const source = `s${++sources}`;
  const { saveSearch } = await api.query(SAVE, { name, filter: { sources: [source], ...filter } });
  const { id, feedUrl, calendarUrl } = saveSearch as Record<"id" | "feedUrl" | "calendarUrl", string>;
  const state = async () =>
    (
      await api.query("query ($id: ID!) { savedSearch(id: $id) { mail { to status lastSentAt nextAt lastError } } }", {
        id,
      })
    ).savedSearch.mail;

  async function matched() {
    await publishPending(t.db);
    const behind = "SELECT FROM tidemark.matching, tidemark.feed WHERE seq < head_seq";
    await eventually(async () => expect(await t.db.query(behind)).toEqual([]));
  }

  return {
    id,
    source,
    feedUrl,
    calendarUrl,
    state,
    matched,
    email: async (variables: object) => (await api.query(EMAIL, { id, ...variables })).emailSavedSearch.mail,
    /** Writes records by their keys, and waits for their matches. */
    async write(records: Record<string, object>) {
      const documents = Object.entries(records).map(([key, fields]) => call(key, { status: "open", ...fields }));
      await t.import(documents, { source });
      await matched();
    },
    async remove(key: string) {
      await t.sql("DELETE FROM tidemark.subsidy WHERE id = $1", [`${source}:${key}`]);
      await matched();
    },
    async erase(key: string) {
      await t.admin.query('mutation ($id: ID!) { eraseRecord(id: $id, reason: "asked") { id } }', {
        id: `${source}:${key}`,
      });
      await matched();
    },
    /** Makes the mail due, and waits until it is due no longer. */
    async flush() {
      await sendNow(t.db, id);
      const due = "SELECT FROM tidemark.search_mail WHERE search_id = $1 AND due_at <= now()";
      await eventually(async () => expect(await t.db.query(due, [id])).toEqual([]));
    },
  };
}

export async function customer(t: Tidemark, plan = "developer") {
  const { id, key } = await createKey(t.db, { plan });
  return { keyId: id, ...apiAt(t.url, key) };
}

/** A public address, as this server is reached in the test. */
export const reach = (t: { url: string }, url: string) => url.replace(PUBLIC_URL, t.url.replace("/graphql", ""));

export const linkIn = ({ text }: Received, kind: string) => new RegExp(`\\S+/mail/${kind}/\\w+`).exec(text)?.[0] ?? "";

export async function openMailing(env: Record<string, string> = {}) {
  const smtp = await openSmtp();
  const t = await openTidemark({
    env: {
      TIDEMARK_SMTP_URL: smtp.url,
      TIDEMARK_PUBLIC_URL: PUBLIC_URL,
      TIDEMARK_TIME_ZONE: "Europe/Brussels",
      ...env,
    },
  });
  return { t, smtp, close: () => t.close().then(smtp.close) };
}

/** A plan with `search` and no limits but these. */
export async function definePlan(t: Tidemark, name: string, limits: Partial<Plan>) {
  await t.db.prisma.plan.upsert({ where: { name }, create: { name, features: ["search"], ...limits }, update: limits });
  return name;
}
