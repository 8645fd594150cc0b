import type { Temporal } from "temporal-polyfill";
import { z } from "zod";
import type { Status } from "../../records/document.ts";
import type { NoticeInput } from "../../records/notice.ts";
import type { NoticeType } from "./notice-types.ts";
import { envelope, items, many, optionalText, rowsOf, strings } from "./reply.ts";
import { defineSource, HOUR_MS, type Reader } from "./source.ts";
import {
  closing,
  END_OF_DAY,
  htmlToText,
  instantIn,
  languageCode,
  textIn,
  totalOf,
  unlessEmpty,
  wallClock,
} from "./values.ts";

const PAGE_SIZE = 100;
const STATUSES: Record<string, Status> = {
  planning: "announced",
  planned: "announced",
  active: "open",
  complete: "closed",
  unsuccessful: "closed",
  cancelled: "cancelled",
  withdrawn: "cancelled",
};
/** By release tag, the latest stage first, with the status to assume of a process first seen at that stage. */
const STAGES: [RegExp, NoticeType, Status][] = [
  [/^tenderCancellation$/, "cancellation", "cancelled"],
  [/^(award|contract|implementation)./, "modification", "closed"],
  [/^(award|contract|implementation)$/, "award", "closed"],
  [/^tender./, "correction", "open"],
  [/^tender$/, "tender", "open"],
  [/^planning/, "planning", "announced"],
];

const releasePackage = z.object({ releases: items, links: z.object({ next: optionalText }).nullish() });
const code = z.union([z.string(), z.number()]).transform(String).nullish();
const classification = z.object({ scheme: optionalText, id: code });
const period = z.object({ startDate: optionalText, endDate: optionalText }).nullish();
const address = many(z.object({ region: optionalText }));
const stage = z.object({
  amendments: many(z.unknown()),
  documents: many(z.object({ id: code, url: optionalText })),
  classification: many(classification),
  additionalClassifications: many(classification),
  mainProcurementCategory: optionalText,
  items: many(
    z.object({
      classification: many(classification),
      additionalClassifications: many(classification),
      deliveryAddress: address,
      deliveryAddresses: address,
    }),
  ),
});
const tender = stage.extend({
  title: optionalText,
  description: optionalText,
  status: optionalText,
  value: z.object({ amount: code, amountGross: code, currency: optionalText }).nullish(),
  tenderPeriod: period,
  expressionOfInterestDeadline: optionalText,
  lots: many(z.object({ tenderPeriod: period })),
  procuringEntity: z.object({ name: optionalText }).nullish(),
});
const release = z.object({
  ocid: z.string(),
  id: code,
  date: optionalText,
  tag: strings,
  language: optionalText,
  buyer: z.object({ name: optionalText }).nullish(),
  planning: many(stage),
  tender: z.preprocess((value) => value ?? {}, tender),
  awards: many(stage),
  contracts: many(stage),
  relatedProcesses: many(z.object({ scheme: optionalText, identifier: optionalText })),
});
type Stage = z.output<typeof stage>;

const cpvCodes = (stages: Stage[]) =>
  [...stages, ...stages.flatMap(({ items }) => items)]
    .flatMap((classified) => [...classified.classification, ...classified.additionalClassifications])
    .flatMap(({ scheme, id }) => (scheme?.toUpperCase() === "CPV" && id ? id.slice(0, 8) : []));

const regionsOf = (stages: Stage[]) =>
  stages
    .flatMap(({ items }) => items.flatMap((item) => [...item.deliveryAddress, ...item.deliveryAddresses]))
    .flatMap(({ region }) => region || []);

/** The standard requires an offset, so UTC is only a last resort. */
function windowOf({ tenderPeriod, lots, expressionOfInterestDeadline }: z.output<typeof tender>) {
  const ends = [expressionOfInterestDeadline, tenderPeriod?.endDate, ...lots.map((lot) => lot.tenderPeriod?.endDate)];
  return {
    opens_at: tenderPeriod?.startDate && instantIn("UTC", tenderPeriod.startDate),
    ...(tenderPeriod?.endDate === null && { closes_at: null, deadlines: null }),
    ...closing(ends.flatMap((end) => (end ? instantIn("UTC", end, END_OF_DAY) : []))),
  };
}

/** A release updates the record of its process. As in OCDS, null erases and what is missing stays. */
function rowOf(item: unknown) {
  const { ocid, id, date, tag, tender, planning, awards, contracts, ...fields } = release.parse(item);
  const language = languageCode(fields.language || "en");
  const stages = [tender, ...planning, ...awards, ...contracts];
  const [, tagged, assumed] = STAGES.find(([pattern]) => tag.some((name) => pattern.test(name))) ?? [];
  // The tag of an amendment may not say that it is one.
  const amended = stages.some(({ amendments }) => amendments.length);
  const type = (amended && { tender: "correction", award: "modification" }[tagged as string]) || tagged;
  const implied = type === "tender" ? "open" : undefined;
  const status = type === "cancellation" ? "cancelled" : (STATUSES[tender.status ?? ""] ?? implied);
  const { value, description, mainProcurementCategory: category } = tender;
  const buyer = fields.buyer?.name ?? tender.procuringEntity?.name;
  const document: Partial<NoticeInput> = {
    id: ocid,
    titles: textIn(language, tender.title),
    descriptions: description === null ? { [language]: null } : textIn(language, description),
    status,
    notice_type: status === "cancelled" ? "cancellation" : type,
    contract_nature: category === "goods" ? "supplies" : category,
    issuer: buyer ? htmlToText(buyer) : undefined,
    regions: unlessEmpty(regionsOf([tender])),
    topics: unlessEmpty(cpvCodes([tender])),
    url: stages.flatMap(({ documents }) => documents).find((notice) => notice.id === id)?.url ?? undefined,
    published_at: date ? instantIn("UTC", date) : undefined,
    application_window: windowOf(tender),
    estimated_value: value && totalOf([value.amount ?? value.amountGross], [value.currency]),
    related_ids: unlessEmpty(
      fields.relatedProcesses.flatMap((other) => (other.scheme === "ocid" && other.identifier) || []),
    ),
  };
  const awardedCategory = awards[0]?.mainProcurementCategory;
  const defaults = {
    titles: { [language]: ocid },
    status: assumed,
    contract_nature: awardedCategory === "goods" ? "supplies" : awardedCategory,
    regions: unlessEmpty(regionsOf(awards)),
    topics: unlessEmpty(cpvCodes(awards)),
  };
  return { document, defaults, partial: true, key: `${ocid} ${id}` };
}

const isFindATender = (baseUrl: URL) => /\/ocdsReleasePackages\/?$/.test(baseUrl.pathname);

/** Find a Tender's cursor drops releases, so a period whose page is full is halved instead. */
async function readPeriod(reader: Reader, from: Temporal.PlainDateTime, seconds: number): Promise<void> {
  const query = { updatedFrom: String(from), updatedTo: String(from.add({ seconds })), limit: PAGE_SIZE };
  const half = Math.floor(seconds / 2);
  async function split() {
    await readPeriod(reader, from, half);
    await readPeriod(reader, from.add({ seconds: half }), seconds - half);
  }
  await reader.pages(({ next }) => (next ? { path: next } : { query }), {
    tooWide: ({ rows }) => rows.length >= PAGE_SIZE,
    split: half ? split : undefined,
  });
}

export const ocds = defineSource({
  subject: "notice",
  baseUrl: "https://www.find-tender.service.gov.uk/api/1.0/ocdsReleasePackages",
  // More than the hour that UK local time repeats in autumn.
  incremental: { overlapMs: 2 * HOUR_MS, supports: isFindATender },
  read(reply, place) {
    const { releases, links } = envelope(releasePackage, reply, place, "an OCDS release package");
    return { rows: rowsOf(releases, place, (item) => item.ocid, rowOf), next: links?.next ?? undefined };
  },
  fetch(reader) {
    if (!isFindATender(reader.baseUrl)) return reader.pages(({ next }) => ({ path: next }));
    const from = wallClock(reader.since, "Europe/London").round({ smallestUnit: "second", roundingMode: "floor" });
    const seconds = from.until(wallClock(reader.until, "Europe/London")).total("seconds");
    // A period whose ends are equal is refused.
    return readPeriod(reader, from, Math.max(1, Math.ceil(seconds)));
  },
});
