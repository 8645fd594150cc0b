import assert from "node:assert/strict";
import { once } from "node:events";
import { createRequire } from "node:module";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { ask } from "../harness/http.ts";
import { sql } from "../harness/postgres.ts";
import { alternate, secondsOf } from "../harness/rounds.ts";
import { counted } from "../report/numbers.ts";
import { catalogueSite } from "./site.ts";

// It has no types.
const { SMTPServer } = createRequire(import.meta.url)("smtp-server");

const KEY = "an-admin-key-for-the-benchmark";
const MAILS = 1_000;
const CHANGED = 20;
const FETCHES = 20;

type Saved = Record<"id" | "feedUrl" | "calendarUrl", string>;

const SAVE = 'mutation { saveSearch(name: "Invented", subject: "subsidy") { id feedUrl calendarUrl } }';
const save = async (url: string) => (await ask<{ saveSearch: Saved }>(url, SAVE, {}, KEY)).saveSearch;

/** Changes some records, and waits until every search has their matches. */
async function change(databaseUrl: string, records: number, total: number): Promise<void> {
  const some = `SELECT id FROM tidemark.subsidy ORDER BY id LIMIT ${records}`;
  await sql(databaseUrl, `UPDATE tidemark.subsidy SET issuer = 'Agency ${total}' WHERE id IN (${some})`);
  while ((await sql(databaseUrl, `SELECT FROM tidemark.saved_search WHERE head_number < ${total}`)).length)
    await sleep(50);
}

async function mails(bench: Bench): Promise<Figure[]> {
  let received = 0;
  const smtp = new SMTPServer({
    authOptional: true,
    disabledCommands: ["STARTTLS"],
    disableReverseLookup: true,
    onData: (stream: Readable, _: unknown, done: () => void) =>
      stream.resume().on("end", () => {
        received++;
        done();
      }),
  });
  await once(smtp.listen(0, "127.0.0.1"), "listening");
  bench.defer(() => new Promise((resolve) => smtp.close(resolve)));
  const { url, databaseUrl } = await catalogueSite(bench, {
    TIDEMARK_ADMIN_KEY: KEY,
    TIDEMARK_SMTP_URL: `smtp://127.0.0.1:${smtp.server.address().port}`,
    TIDEMARK_PUBLIC_URL: "https://example.org",
  });
  const count = bench.scaled(MAILS);
  for (let index = 0; index < count; index++) {
    const variables = { id: (await save(url)).id, to: `reader${index}@example.org` };
    await ask(url, "mutation ($id: ID!, $to: String) { emailSavedSearch(id: $id, to: $to) { id } }", variables, KEY);
  }
  let round = 0;
  async function ours() {
    await change(databaseUrl, CHANGED, ++round * CHANGED);
    const seconds = await secondsOf(async () => {
      await sql(databaseUrl, "UPDATE tidemark.search_mail SET due_at = now(), attempt_at = now()");
      while ((await sql(databaseUrl, "SELECT FROM tidemark.search_mail WHERE due_at <= now() LIMIT 1")).length)
        await sleep(50);
    });
    assert.equal(received, round * count);
    return count / seconds;
  }
  const name = `${counted(count, "mails")} of ${CHANGED} changes each, to an SMTP server on loopback`;
  return [{ name, unit: "mails/s", ...(await alternate(bench.options.rounds, { ours })) }];
}

async function feeds(bench: Bench): Promise<Figure[]> {
  const { url, databaseUrl } = await catalogueSite(bench, { TIDEMARK_ADMIN_KEY: KEY });
  const { feedUrl, calendarUrl } = await save(url);
  await change(databaseUrl, 100, 100);
  async function figure(name: string, address: string, entry: RegExp): Promise<Figure> {
    const read = async () => (await (await fetch(address)).text()).match(entry)?.length ?? 0;
    const entries = await read();
    assert(entries);
    const readAll = async () => {
      for (let count = 0; count < FETCHES; count++) assert.equal(await read(), entries);
    };
    const ours = async () => ((await secondsOf(readAll)) * 1000) / FETCHES;
    return { name: `${name} of ${entries} entries`, unit: "ms", ...(await alternate(bench.options.rounds, { ours })) };
  }
  return [await figure("An Atom feed", feedUrl, /<entry>/g), await figure("A calendar", calendarUrl, /BEGIN:VEVENT/g)];
}

export const mail: Suite = { mails, feeds };
