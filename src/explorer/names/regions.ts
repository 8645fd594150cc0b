import { NUTS, REGION_ALIASES } from "../../records/regions.ts";
import table from "./nuts.tsv";

const NUTS_NAMES = new Map(table.split("\n").map((line) => line.split("\t") as [string, string]));
const countries = new Intl.DisplayNames("en", { type: "region", fallback: "none" });

/** The spelling under which search counts a region: `FR108` for `FR-95`. */
export const regionCode = (region: string) => REGION_ALIASES.get(region) ?? region;

/** Undefined for free text, which is its own name, and for a code that no list has. */
export function regionName(region: string): string | undefined {
  const code = regionCode(region);
  // NUTS spells Greece as EL.
  return /^[A-Z]{2}$/.test(code) ? countries.of(code === "EL" ? "GR" : code) : NUTS_NAMES.get(code);
}

/** The larger NUTS regions that a code lies in. */
export const regionsAround = (code: string) =>
  NUTS.test(code) ? [2, 3, 4].filter((length) => length < code.length).map((length) => code.slice(0, length)) : [];
