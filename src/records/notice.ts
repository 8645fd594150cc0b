import type { z } from "zod";
import type { CatalogueDocument } from "./document.ts";
import { catalogueFields, currency, group, instant, number, text, textSet } from "./fields.ts";
import { type CatalogueSubject, catalogueCategories } from "./subject.ts";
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

export const notice: CatalogueSubject = {
  name: "notice",
  plural: "notices",
  amountPaths: ["estimated_value.amount"],
  schema,
  fields: Object.keys(fields),
  categories: { ...catalogueCategories, estimated_value: "value_changed" },
};
