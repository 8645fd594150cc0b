import { z } from "zod";
import type { CatalogueDocument, Json } from "./document.ts";
import { anyJson, catalogueFields, currency, group, number, text } from "./fields.ts";
import { type CatalogueSubject, catalogueCategories } from "./subject.ts";

const rule = group(
  {
    id: text.min(1, "must not be empty"),
    field: text.nullish(),
    operator: text.nullish(),
    value: anyJson,
    text: text.nullish(),
    provenance: anyJson,
  },
  "value",
);

const rules = z.array(rule).transform((unsorted, context) => {
  const sorted = (unsorted as Rule[]).toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const repeated = sorted.find((current, index) => current.id === sorted[index - 1]?.id);
  if (repeated) context.addIssue(`has two rules with the id ${JSON.stringify(repeated.id)}`);
  return sorted;
});

const funding = group({
  amount_min: number,
  amount_max: number,
  budget_total: number,
  rate_max: number,
  currency: currency.nullish(),
});

const fields = {
  ...catalogueFields,
  instrument_type: text.nullish(),
  funding: funding.nullish(),
  eligibility: group({ rules: rules.nullish() }).nullish(),
};

const schema = group(fields);

export type Rule = { id: string; field?: string; operator?: string; value?: Json; text?: string; provenance?: Json };
export type Funding = z.output<typeof funding>;
export type SubsidyInput = z.input<typeof schema>;
export type SubsidyDocument = CatalogueDocument & {
  instrument_type?: string;
  funding?: Funding;
  eligibility?: { rules: Rule[] };
};

export const subsidy: CatalogueSubject = {
  name: "subsidy",
  plural: "subsidies",
  amountPaths: ["funding.amount_max", "funding.amount_min"],
  schema,
  fields: Object.keys(fields),
  categories: { ...catalogueCategories, funding: "funding_changed", eligibility: "eligibility_changed" },
};
