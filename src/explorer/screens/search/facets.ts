import type { CatalogueSubjectName } from "../../../records/document.ts";
import { nameText } from "../../../records/wording.ts";
import type { CountsFragment } from "../../generated/graphql.ts";
import { isDivision } from "../../names/cpv.ts";
import { cpvLabel, type Label, plainLabel, regionLabel } from "../../names/labels.ts";
import { regionsAround } from "../../names/regions.ts";

/** A filter whose values are offered with their counts. */
export interface Facet {
  title: string;
  /** Its name in the address. */
  name: string;
  /** Its field of `counts`. That of the filter is the same, unless `filters` names it. */
  counts: keyof CountsFragment;
  filters?: "topics";
  labelOf(value: string): Label;
  /** Which values are its own, where two facets share a name. */
  has?(value: string): boolean;
  /** The server has only its codes, so a name is looked for here, among all its values. */
  hasOwnNames?: boolean;
  /** It stands below the deadline and the amount. */
  isMinor?: boolean;
  /** Wider values that a filter takes, though no record may name them. */
  around?(value: string): string[];
}

const worded = (value: string): Label => ({ value, text: nameText(value) });

const status: Facet = { title: "Status", name: "status", counts: "statuses", labelOf: worded };
const source: Facet = { title: "Source", name: "source", counts: "sources", labelOf: plainLabel, isMinor: true };
const issuer: Facet = { title: "Issuer", name: "issuer", counts: "issuers", labelOf: plainLabel, isMinor: true };
const region: Facet = {
  title: "Region",
  name: "region",
  counts: "regions",
  labelOf: regionLabel,
  hasOwnNames: true,
  around: regionsAround,
};
const cpv = { name: "topic", filters: "topics", labelOf: cpvLabel } as const;

export const FACETS: Record<CatalogueSubjectName, Facet[]> = {
  subsidy: [
    status,
    { title: "Topic", name: "topic", counts: "topics", labelOf: plainLabel },
    region,
    { title: "Instrument", name: "instrument", counts: "instrumentTypes", labelOf: worded, hasOwnNames: true },
    issuer,
    source,
  ],
  notice: [
    status,
    { title: "Contract", name: "contract", counts: "contractNatures", labelOf: worded, hasOwnNames: true },
    { ...cpv, title: "Sector", counts: "divisions", has: isDivision, hasOwnNames: true },
    region,
    { ...cpv, title: "CPV code", counts: "topics", has: (value) => !isDivision(value), isMinor: true },
    { title: "Type", name: "type", counts: "noticeTypes", labelOf: worded, hasOwnNames: true, isMinor: true },
    { ...issuer, title: "Buyer" },
    source,
  ],
};
