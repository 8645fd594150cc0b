// How a text is written in CSV, so that Excel keeps it as text.
import { escapeCell } from "./cell-text.ts";

const MONTHS = ["en", "fr", "nl", "de", "es", "it"].flatMap((language) =>
  (["long", "short"] as const).flatMap((month) => {
    const names = new Intl.DateTimeFormat(language, { month, timeZone: "UTC" });
    return Array.from({ length: 12 }, (_, index) => names.format(Date.UTC(2000, index)).replace(".", ""));
  }),
);
const VALUE_WORDS = new Set([...MONTHS, "sept", "e", "am", "pm"].map((word) => word.toLowerCase()));
const VALUE_SIGNS = /^[\d\s.,:/%()+\p{Sc}\p{L}-]+$/u;
const PLAIN_NUMBER = /^(0|[1-9]\d{0,10})$/;

/** Whether Excel would turn a text into another number, a date or a boolean, as it does `007`, `1E5` and `MAR1`. */
function passesForValue(text: string): boolean {
  if (!/\d/.test(text)) return /^(true|false)$/i.test(text);
  if (PLAIN_NUMBER.test(text) || !VALUE_SIGNS.test(text)) return false;
  for (const [word] of text.matchAll(/\p{L}+/gu)) if (!VALUE_WORDS.has(word.toLowerCase())) return false;
  return true;
}

/** Excel leaves a cell as text if it starts with a tab, which it does not show and an import trims. */
export const asText = (text: string) => `\t${text}`;

export function escapeCsvText(text: string): string {
  const escaped = escapeCell(text);
  return passesForValue(escaped) ? asText(escaped) : escaped;
}
