import type { z } from "zod";
import type { CatalogueDocument } from "./document.ts";
import { catalogueFields, currency, group, instant, number, text, textSet } from "./fields.ts";
import { type CatalogueSubject, catalogueCategories, type TopicTree } from "./subject.ts";
import type { Instant } from "./time.ts";

const fields = {
  ...catalogueFields,
  notice_type: text.nullish(),
  contract_nature: text.nullish(),
  published_at: instant,
  estimated_value: group({ amount: number, currency: currency.nullish() })
    .refine((money) => "amount" in money === "currency" in money, "needs both an amount and a currency")
    .nullish(),
  related_ids: textSet,
};

const schema = group(fields);

export type Money = { amount: number; currency: string };
export type NoticeInput = z.input<typeof schema>;
export type NoticeDocument = CatalogueDocument & {
  notice_type?: string;
  contract_nature?: string;
  published_at?: Instant;
  estimated_value?: Money;
  related_ids?: string[];
};

const CPV = /^(\d{2,8}|\d{8}-\d)$/;
const CPV_PREFIX = /^(\d{2}\d*?)0*(?:-\d)?$/;

/** The prefix of `45`, `45000000` and `45000000-7` is `45`. */
const cpvTree: TopicTree = {
  tag: "cpv",
  pattern: CPV,
  prefixOf: (topic) => (CPV.test(topic) ? CPV_PREFIX.exec(topic)?.[1] : undefined),
  prefixLengths: [2, 3, 4, 5, 6, 7, 8],
};

/** A related id that names no source is of the notice's own. */
function normaliseLinks(document: NoticeDocument, source: string): NoticeDocument {
  if (!document.related_ids) return document;
  const ids = document.related_ids.map((related) => (related.includes(":") ? related : `${source}:${related}`));
  return { ...document, related_ids: [...new Set(ids)].sort() };
}

export const notice: CatalogueSubject = {
  name: "notice",
  plural: "notices",
  amountPaths: ["estimated_value.amount"],
  schema,
  fields: Object.keys(fields),
  categories: { ...catalogueCategories, estimated_value: "value_changed" },
  topicTree: cpvTree,
  normaliseLinks,
};
