import { z } from "zod";
import type { SubsidyInput } from "../../records/subsidy.ts";
import { envelope, items, optionalText, rowsOf, strings } from "./reply.ts";
import { DAY_MS, defineSource, type Reader } from "./source.ts";
import { amountOf, closing, instantIn, languageCode, textIn, unlessEmpty } from "./values.ts";

const BRUSSELS = "Europe/Brussels";
const TOPIC = "1";
const EXTERNAL_ACTION = "2";
const CASCADE = "8";
const FORTHCOMING = "31094501";
const OPEN = "31094502";
const STATUSES: Record<string, string> = { [FORTHCOMING]: "announced", [OPEN]: "open", "31094503": "closed" };
const TOPIC_PAGE = "https://ec.europa.eu/info/funding-tenders/opportunities/portal/screen/opportunities/topic-details/";
const CANCELLED = /-CANCELLED$/i;

const searchReply = z.object({ totalResults: z.int(), results: items });
const first = strings.transform((values) => values[0]);
const result = z.object({
  reference: optionalText,
  url: optionalText,
  language: optionalText,
  metadata: z.object({
    identifier: first.pipe(z.string()),
    callIdentifier: first,
    type: first,
    language: first,
    DATASOURCE: first,
    title: first,
    callTitle: first,
    descriptionByte: first,
    description: first,
    status: first,
    startDate: first,
    deadlineDate: strings,
    keywords: strings,
    budgetOverview: first,
  }),
});
const action = z.object({
  action: z.string(),
  minContribution: z.unknown().optional(),
  maxContribution: z.unknown().optional(),
  budgetYearMap: z.record(z.string(), z.unknown()).nullish(),
});
const budgetOverview = z.object({ budgetTopicActionMap: z.record(z.string(), z.array(action)).default({}) });

function fundingOf(overview: string, identifier: string) {
  const siblings = Object.values(budgetOverview.parse(JSON.parse(overview)).budgetTopicActionMap).flat();
  // With the space, since one identifier can be the start of another.
  const actions = siblings.filter(({ action }) => `${action} `.startsWith(`${identifier} `));
  const stated = (values: unknown[]) => values.flatMap((value) => amountOf(value) ?? []);
  const years = stated(actions.flatMap(({ budgetYearMap }) => Object.values(budgetYearMap ?? {})));
  const amounts = {
    amount_min: amountOf(Math.min(...stated(actions.map(({ minContribution }) => minContribution)))),
    amount_max: amountOf(Math.max(...stated(actions.map(({ maxContribution }) => maxContribution)))),
    budget_total: amountOf(years.reduce((sum, amount) => sum + amount, 0)),
  };
  return { ...amounts, currency: Object.values(amounts).some(Boolean) ? "EUR" : null };
}

/** Every time is labelled UTC, which is true only of external action calls. Their seconds jitter. */
function instantOf(text: string, type: string, hourOfBareDate: string) {
  const [day, minute] = [text.slice(0, 10), text.slice(11, 16) || "00:00"];
  if (type === TOPIC || minute === "00:00") return instantIn(BRUSSELS, day, hourOfBareDate);
  return instantIn(type === EXTERNAL_ACTION ? "UTC" : BRUSSELS, day, minute);
}

function keyOf({ reference, metadata }: Record<string, unknown>) {
  const { type = [TOPIC], identifier } = (metadata ?? {}) as Record<string, unknown>;
  // Other calls share their identifier with a parent topic.
  return String(type) === TOPIC && identifier ? String([identifier].flat()[0]).replace(CANCELLED, "") : reference;
}

function rowOf(item: Record<string, unknown>) {
  const { reference, url, metadata, ...row } = result.parse(item);
  const { identifier, type = TOPIC, startDate, budgetOverview } = metadata;
  const language = languageCode(metadata.language ?? row.language ?? "en");
  const cancelled = type === TOPIC && CANCELLED.test(identifier);
  const keywords = metadata.keywords.flatMap((word) =>
    /^\[("|]$)/.test(word) ? strings.parse(JSON.parse(word)) : word,
  );
  const document: SubsidyInput = {
    id: keyOf(item) as string,
    titles: textIn(language, (type === CASCADE && metadata.callTitle) || metadata.title) ?? {},
    descriptions: textIn(language, metadata.descriptionByte ?? metadata.description),
    status: cancelled ? "cancelled" : STATUSES[metadata.status ?? ""],
    instrument_type: type === CASCADE ? "cascade_funding" : "grant",
    issuer: type === CASCADE ? undefined : "European Commission",
    topics: unlessEmpty(keywords.filter((word) => word !== identifier && word !== metadata.callIdentifier)),
    url: type === TOPIC && (!url || url.endsWith(".json")) ? TOPIC_PAGE + identifier : (url ?? undefined),
    application_window: {
      opens_at: startDate && instantOf(startDate, type, "00:00"),
      ...closing(metadata.deadlineDate.filter(Boolean).map((deadline) => instantOf(deadline, type, "17:00"))),
    },
    funding: type === TOPIC && budgetOverview ? fundingOf(budgetOverview, identifier) : undefined,
  };
  return {
    document,
    // Some rows of a topic are thin copies, which must not erase what the full one said.
    partial: true,
    defaults: { titles: { en: identifier } },
    key: [reference, identifier, language, metadata.DATASOURCE].join(),
    rank: Number(cancelled) * 1e10 + Number(language === "en") * 1e9 + JSON.stringify(item).length,
  };
}

async function search(reader: Reader, types: string[], statuses: string[]): Promise<void> {
  const body = new FormData();
  const query = { bool: { must: [{ terms: { type: types } }, { terms: { status: statuses } }] } };
  // Pages lose and repeat rows when the sort key has many ties.
  const parts = { query, languages: ["en"], sort: { field: "identifier", order: "ASC" } };
  for (const [name, part] of Object.entries(parts)) {
    body.set(name, new Blob([JSON.stringify(part)], { type: "application/json" }));
  }
  async function split() {
    for (const type of types) for (const status of statuses) await search(reader, [type], [status]);
  }
  await reader.pages(({ page }) => ({ query: { text: "***", pageSize: 100, pageNumber: page }, body }), {
    cap: 10_000,
    split: types.length > 1 ? split : undefined,
  });
}

export const eu = defineSource({
  subject: "subsidy",
  baseUrl: "https://api.tech.ec.europa.eu/search-api/prod/rest/search?apiKey=SEDIA",
  graceMs: 14 * DAY_MS,
  read(reply, place) {
    const { totalResults, results } = envelope(searchReply, reply, place, "an EU Funding & Tenders search reply");
    return { rows: rowsOf(results, place, keyOf, rowOf), total: totalResults };
  },
  fetch: (reader) => search(reader, [TOPIC, EXTERNAL_ACTION, CASCADE], [FORTHCOMING, OPEN]),
});
