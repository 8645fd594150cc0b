// An invented catalogue. A record's content follows from its number and version alone.
import { type Random, seeded } from "./random.ts";

export const SOURCE = "bench";
export const VERSIONS = 5;
export const DAY_MS = 86_400_000;
/** Far enough ahead for the clock to leave a kept data set alone. */
export const FIRST_DEADLINE = Date.UTC(2045, 0, 1);
export const DEADLINE_DAYS = 730;
export const REGIONS = Array.from({ length: 20 }, (_, index) => `region-${index}`);
export const TOPICS = Array.from({ length: 40 }, (_, index) => `topic-${index}`);

/** When the listing with this version of every record was read. */
export const observedAt = (version: number) => Date.UTC(2025, 0, 1) + version * 30 * DAY_MS;

/** Stands in every id, URL and rare word, so that replacing it makes another record. */
export const markOf = (copy: number) => `qzx${String.fromCharCode(97 + copy)}`;
export const idOf = (record: number, copy = 0) => `${SOURCE}:${markOf(copy)}${String(record).padStart(7, "0")}`;
/** In the titles of five records. */
export const rareWordOf = (record: number, copy = 0) => `${markOf(copy)}${Math.floor(record / 5)}`;

const STOP_WORDS = "the of and to for in with on that by".split(" ");
const FREQUENT_WORDS = "support project research funding development programme public regional".split(" ");
/** Each is in about a third of the records. */
export const COMMON_WORDS = `innovation energy digital health climate training transport culture water youth
  industry farming housing security tourism education`.split(/\s+/);
const SYLLABLES = [..."bcdfghklmnprstvw"].flatMap((consonant) => [..."aeiou"].map((vowel) => consonant + vowel));
const ENDINGS = ["", "", "n", "r", "s", "ing", "ed", "tion", "al", "ment"];

const spelling = seeded(0);
const inventWord = () =>
  Array.from({ length: 2 + spelling.below(3) }, () => spelling.pick(SYLLABLES)).join("") + spelling.pick(ENDINGS);
const WORDS = [...STOP_WORDS, ...FREQUENT_WORDS, ...COMMON_WORDS, ...Array.from({ length: 50_000 }, inventWord)];

/** Words by Zipf's law, as in natural text. */
const words = (random: Random, count: number) =>
  Array.from({ length: count }, () => WORDS[Math.floor(WORDS.length ** random.fraction()) - 1]).join(" ");

const sentences = (random: Random, count: number) =>
  Array.from({ length: count }, () => `${words(random, 8 + random.below(13))}.`).join(" ");

export function documentOf(record: number, version: number, firstDeadline = FIRST_DEADLINE) {
  const random = seeded(record + 1);
  const title = (language: string) => [language, `${words(random, 5 + random.below(6))} ${rareWordOf(record)}`];
  const document = {
    id: idOf(record),
    titles: Object.fromEntries([title("en"), title(random.pick(["nl", "fr", "de"]))]) as Record<string, string>,
    descriptions: { en: sentences(random, 4 + random.below(9)) },
    status: random.pick(["open", "open", "open", "closed", "announced"]),
    issuer: `Agency for ${words(seeded(-random.below(500)), 3)}`,
    regions: random.some(REGIONS, 1 + random.below(3)),
    topics: random.some(TOPICS, 1 + random.below(3)),
    url: `https://calls.example/${markOf(0)}${record}`,
    instrument_type: random.pick(["grant", "loan", "guarantee", "tax_credit"]),
    funding: { amount_min: 1000 * random.below(50), amount_max: 1000 * (50 + random.below(5000)), currency: "EUR" },
  };
  let closesAt = firstDeadline + random.below(DEADLINE_DAYS) * DAY_MS + random.below(24) * 3_600_000;
  for (let next = 2; next <= version; next++) {
    const kind = random.below(10);
    if (kind < 4) closesAt += (1 + random.below(14)) * DAY_MS;
    else if (kind < 7) document.funding.amount_max += 1000 * (1 + random.below(100));
    else if (kind < 8) document.status = document.status === "open" ? "closed" : "open";
    else if (kind < 9) document.titles.en = `${words(random, 1)} ${document.titles.en}`;
    else document.descriptions.en += ` ${sentences(random, 1)}`;
  }
  return { ...document, application_window: { closes_at: new Date(closesAt).toISOString() } };
}

export type Document = ReturnType<typeof documentOf>;
