import type { Funding, Rule, SubsidyDocument } from "../../records/subsidy.ts";
import { perBuilder } from "../builder.ts";
import { pure } from "../policy.ts";
import { catalogueTypes, NO_FIELDS, NO_ITEMS } from "./catalogue-record.ts";

export const fundingType = perBuilder((builder) =>
  builder.objectRef<Funding>("Funding").implement({
    description: "How much a subsidy gives.",
    fields: (t) => ({
      amountMin: t.exposeFloat("amount_min", { nullable: true, description: "The least for one applicant." }),
      amountMax: t.exposeFloat("amount_max", { nullable: true, description: "The most for one applicant." }),
      budgetTotal: t.exposeFloat("budget_total", { nullable: true, description: "For all applicants together." }),
      rateMax: t.exposeFloat("rate_max", { nullable: true, description: "The highest share of costs that it covers." }),
      currency: t.exposeString("currency", { nullable: true, description: "An ISO 4217 code." }),
    }),
  }),
);

export const ruleType = perBuilder((builder) =>
  builder.objectRef<Rule>("Rule").implement({
    description: "One condition on applicants.",
    fields: (t) => ({
      // Client caches would take a field named `id` to be unique among all rules.
      key: t.exposeString("id", { description: "Its `id` in the document, unique within one version only." }),
      field: t.exposeString("field", { nullable: true, description: "What it tests, such as `company.age`." }),
      operator: t.exposeString("operator", { nullable: true, description: "How it compares, such as `lte`." }),
      value: t.expose("value", { type: "JSON", nullable: true, description: "What it compares with." }),
      text: t.exposeString("text", { nullable: true, description: "The condition in words." }),
      provenance: t.expose("provenance", { type: "JSON", nullable: true, description: "The source's bookkeeping." }),
    }),
  }),
);

const eligibilityType = perBuilder((builder) =>
  builder.objectRef<{ rules?: Rule[] }>("Eligibility").implement({
    description: "Who can apply.",
    fields: (t) => ({
      rules: t.field({
        type: [ruleType(builder)],
        description: "In order of key.",
        ...pure(),
        resolve: ({ rules }) => rules ?? NO_ITEMS,
      }),
    }),
  }),
);

export const subsidyTypes = perBuilder((builder) => {
  const types = catalogueTypes<SubsidyDocument>(builder, "subsidy", {
    record: "A call for grants, loans or other support.",
    issuer: "Who gives it.",
    topics: "What it is for.",
  });

  builder.interfaceFields(types.content, (t) => ({
    instrumentType: t.string({
      nullable: true,
      description: "The kind of support, such as `grant` or `loan`.",
      ...pure("instrument_type"),
      resolve: ({ document }) => document.instrument_type,
    }),
    funding: t.field({
      type: fundingType(builder),
      description: "How much it gives.",
      ...pure("funding"),
      resolve: ({ document }) => document.funding ?? NO_FIELDS,
    }),
    eligibility: t.field({
      type: eligibilityType(builder),
      description: "Who can apply.",
      ...pure("eligibility"),
      resolve: ({ document }) => document.eligibility ?? NO_FIELDS,
    }),
  }));
  return types;
});
