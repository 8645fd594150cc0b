import { z } from "zod";
import { isJsonObject, type Status } from "../../records/document.ts";
import type { NoticeInput } from "../../records/notice.ts";
import { DAY_MS } from "../../records/time.ts";
import { htmlToText } from "../files/html.ts";
import { doubtWarning, type NoticeType } from "./notice-types.ts";
import { amendDeadlines, amendment, timeOf } from "./ocds-deadlines.ts";
import { many, optionalText, strings } from "./reply.ts";
import { amountOf, closingInDoubt, instantIn, languageCode, textIn, totalOf, unlessEmpty } from "./values.ts";

const STATUSES: Record<string, Status> = {
  planning: "announced",
  planned: "announced",
  active: "open",
  complete: "closed",
  unsuccessful: "closed",
  cancelled: "cancelled",
  withdrawn: "cancelled",
};
/** By release tag, the latest stage first. */
const STAGES: [RegExp, NoticeType][] = [
  [/^tenderCancellation$/, "cancellation"],
  [/^(award|contract|implementation)./, "modification"],
  [/^(award|contract|implementation)$/, "award"],
  [/^tender./, "correction"],
  [/^tender$/, "tender"],
  [/^planning/, "planning"],
];
/** The order of releases that have the same date. One with no stage counts as a correction. */
const STAGE_ORDER: NoticeType[] = ["planning", "tender", "correction", "award", "modification", "cancellation"];
/** The `documentType` of each stage's notice. Any other stage takes the tender's. */
const NOTICE_DOCUMENTS: Partial<Record<NoticeType, RegExp>> = {
  planning: /^(plannedProcurement|marketEngagement|pipeline)Notice$/,
  award: /^(award|contract)Notice$/,
  modification: /^(award|contract)Notice$/,
};

/** An update is issued while its tender takes bids, and few tenders go on for longer than this after one. */
const OPEN_AFTER_UPDATE_MS = 60 * DAY_MS;

const code = z.union([z.string(), z.number()]).transform(String).nullish();
const classification = z.object({ scheme: optionalText, id: code });
const period = z.object({ startDate: optionalText, endDate: optionalText }).nullish();
// Find a Tender has sent a list as an object with numbers for keys.
const asList = (value: unknown) =>
  isJsonObject(value) && /^\d+$/.test(Object.keys(value).join("")) ? Object.values(value) : value;
const address = z.preprocess(asList, many(z.object({ region: optionalText })));
const stage = z.object({
  status: optionalText,
  amendments: many(amendment),
  documents: many(z.object({ id: code, url: optionalText, documentType: optionalText })),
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
  id: code,
  title: optionalText,
  description: optionalText,
  value: z
    .object({ amount: z.unknown().optional(), amountGross: z.unknown().optional(), currency: optionalText })
    .nullish(),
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
type Release = z.output<typeof release>;
type Stage = z.output<typeof stage>;

const cpvCodes = (stages: Stage[]) =>
  [...stages, ...stages.flatMap(({ items }) => items)]
    .flatMap((classified) => [...classified.classification, ...classified.additionalClassifications])
    .flatMap(({ scheme, id }) => (scheme?.toUpperCase() === "CPV" && id ? id.slice(0, 8) : []));

const regionsOf = (stages: Stage[]) =>
  stages
    .flatMap(({ items }) => items.flatMap((item) => [...item.deliveryAddress, ...item.deliveryAddresses]))
    .flatMap(({ region }) => region || []);

function windowOf(ocid: string, { tenderPeriod, lots, expressionOfInterestDeadline, amendments }: Release["tender"]) {
  const ends = [expressionOfInterestDeadline, tenderPeriod?.endDate, ...lots.map((lot) => lot.tenderPeriod?.endDate)];
  const { deadlines, doubt } = amendDeadlines(
    ocid,
    ends.flatMap((end) => (end ? timeOf(ocid, end) : [])),
    amendments,
  );
  const window = {
    opens_at: tenderPeriod?.startDate && timeOf(ocid, tenderPeriod.startDate, "00:00"),
    ...(tenderPeriod?.endDate === null && { closes_at: null, deadlines: null }),
    ...closingInDoubt(deadlines, doubt),
  };
  return { window, deadlines, doubt };
}

/** A release may give only the amount or only the currency, of which the other stays. */
function estimateOf({ value }: Release["tender"]) {
  if (!value) return value;
  const given = value.amount ?? value.amountGross;
  if (value.amount === null && given == null) return null;
  if (value.currency && given === undefined) return { currency: value.currency };
  return value.currency
    ? totalOf([given], [value.currency])
    : amountOf(given)
      ? { amount: amountOf(given) }
      : undefined;
}

/** By its tag. A compiled release has no stage there, and an amendment's tag may not say that it is one. */
function typeOf({ tag, tender, planning, awards, contracts }: Release): NoticeType | undefined {
  const [, tagged] = STAGES.find(([pattern]) => tag.some((name) => pattern.test(name))) ?? [];
  const amended = [tender, ...planning, ...awards, ...contracts].some(({ amendments }) => amendments.length);
  if (amended && (tagged === "tender" || tagged === "award"))
    return tagged === "tender" ? "correction" : "modification";
  if (tagged) return tagged;
  if (awards.length || contracts.length) return "award";
  if (STATUSES[tender.status ?? ""] === "announced" || (planning.length && !tender.title)) return "planning";
  return tender.title || tender.status ? "tender" : undefined;
}

/** Undefined if the release says nothing of it. `takesBids` is whether a deadline lies after the release's own date. */
function statusOf({ tender, awards, contracts }: Release, type: NoticeType | undefined, takesBids: boolean) {
  if (type === "cancellation") return "cancelled";
  const stated = STATUSES[tender.status ?? ""];
  if (stated === "cancelled" || stated === "closed") return stated;
  const isSigned =
    contracts.some(({ status }) => status !== "cancelled") || awards.some(({ status }) => status === "active");
  // Many publishers leave a tender `active` for ever. A framework may go on taking bids after an award.
  if ((isSigned || type === "award" || type === "modification") && !takesBids) return "closed";
  return stated ?? (type === "tender" || (takesBids && type !== "planning") ? "open" : undefined);
}

function urlOf(stages: Stage[], id: Release["id"], type: NoticeType | undefined): string | undefined {
  const documents = stages.flatMap((stage) => stage.documents).filter(({ url }) => url);
  const ofType = (pattern?: RegExp) => documents.findLast(({ documentType }) => pattern?.test(documentType ?? ""));
  const own = documents.find((document) => document.id === id && /^$|Notice$/.test(document.documentType ?? ""));
  // Scotland and Wales follow the EU's forms, where a contract notice is the call for tenders.
  const call = ofType(/^tenderNotice$/) ?? ofType(/^contractNotice$/);
  return (own ?? ofType(type && NOTICE_DOCUMENTS[type]) ?? call)?.url ?? undefined;
}

/** A release updates the record of its process. As in OCDS, null erases and what is missing stays. */
export function rowOf(item: Record<string, unknown>) {
  if (item.url && item.id === undefined)
    throw new Error("is only a link to a release, in a record with no compiledRelease");
  const parsed = release.parse(item);
  const { ocid, id, date, tender, planning, awards, contracts, ...fields } = parsed;
  const language = languageCode(fields.language || "en");
  const publishedAt = date ? instantIn("UTC", date) : undefined;
  const { window, deadlines, doubt } = windowOf(ocid, tender);
  const type = typeOf(parsed);
  const status = statusOf(
    parsed,
    type,
    deadlines.some((deadline) => deadline > (publishedAt ?? "")),
  );
  const url = urlOf([tender, ...planning, ...awards, ...contracts], id, type);
  // A release's id is a notice's number only where that notice is published under it.
  const noticeNumber = url?.endsWith(`/${id}`) ? id : undefined;
  const { description, mainProcurementCategory: category } = tender;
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
    url,
    references: unlessEmpty([tender.id, noticeNumber].flatMap((number) => (number && number !== ocid ? number : []))),
    published_at: publishedAt,
    application_window: window,
    estimated_value: estimateOf(tender),
    related_ids: unlessEmpty(
      fields.relatedProcesses.flatMap((other) => (other.scheme === "ocid" && other.identifier) || []),
    ),
  };
  const awardedCategory = awards[0]?.mainProcurementCategory;
  const isRecentUpdate = type === "correction" && Date.now() - Date.parse(publishedAt ?? "") < OPEN_AFTER_UPDATE_MS;
  const defaults = {
    titles: { [language]: ocid },
    status: type === "planning" ? "announced" : isRecentUpdate ? "open" : "closed",
    contract_nature: awardedCategory === "goods" ? "supplies" : awardedCategory,
    regions: unlessEmpty(regionsOf(awards)),
    topics: unlessEmpty(cpvCodes(awards)),
  };
  // Some publishers give no id, or one id to several releases.
  const name = [publishedAt, STAGE_ORDER.indexOf(type ?? "correction"), id].filter((part) => part != null).join(" ");
  const warning = doubtWarning(ocid, doubt);
  return { document, defaults, partial: true, key: `${ocid} ${name}`, release: publishedAt && name, warning };
}
