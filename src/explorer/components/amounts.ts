import { amountRangeText, moneyText } from "../../records/wording.ts";
import type { NoticeCardFragment, SubsidyCardFragment } from "../generated/graphql.ts";

export function amountOf(record: SubsidyCardFragment | NoticeCardFragment): string | undefined {
  if ("funding" in record)
    return amountRangeText(record.funding.amountMin, record.funding.amountMax, record.funding.currency);
  return record.estimatedValue ? moneyText(record.estimatedValue.amount, record.estimatedValue.currency) : undefined;
}

type Priced = Partial<Record<"funding" | "estimatedValue", { currency: string | null } | null>>;

/** Of a record or version that selects the fragment `Currency`. */
export function currencyOf(record: object | null | undefined) {
  const { funding, estimatedValue }: Priced = record ?? {};
  return (funding ?? estimatedValue)?.currency;
}
