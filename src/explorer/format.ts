export const language = navigator.language.split("-")[0] ?? "en";

const dayFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const relativeFormat = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export const day = (instant: string) => dayFormat.format(new Date(instant));
export const dayAndTime = (instant: string) => timeFormat.format(new Date(instant));

const midnight = (date: Date) => new Date(date).setHours(0, 0, 0, 0);
export const daysUntil = (instant: string) =>
  Math.round((midnight(new Date(instant)) - midnight(new Date())) / 86_400_000);
export const relativeDay = (instant: string) => relativeFormat.format(daysUntil(instant), "day");

/** An instant's date in the reader's zone, as a date input takes it. */
export function dateOf(instant: string): string {
  const date = new Date(instant);
  const parts = [date.getFullYear(), date.getMonth() + 1, date.getDate()];
  return parts.map((part, index) => String(part).padStart(index ? 2 : 4, "0")).join("-");
}

/** The first or last millisecond of a date in the reader's zone. Undefined if it is no date. */
export function edgeOfDay(date: string | null, edge: "start" | "end"): string | undefined {
  const start = new Date(`${date}T00:00`);
  if (Number.isNaN(start.getTime()) || dateOf(start.toISOString()) !== date) return undefined;
  // From the next midnight, because a day on which the clocks go back may have 23:59 twice.
  return new Date(edge === "start" ? start : start.setHours(24, 0, 0, 0) - 1).toISOString();
}

export function money(amount: number, currency?: string | null): string {
  // Rows written by SQL may hold any text as a currency, and Intl would throw.
  if (!currency || !/^[A-Z]{3}$/.test(currency)) return `${amount.toLocaleString()} ${currency ?? ""}`.trim();
  return amount.toLocaleString(undefined, {
    style: "currency",
    currency,
    trailingZeroDisplay: "stripIfInteger",
  } as object);
}

/** `date_passed` and `DATE_PASSED` as "Date passed". */
export const label = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ");

const CAUSES: Record<string, string> = { import: "import", api: "API", sql: "SQL", date_passed: "the clock" };
export const causeText = (cause: string) => (CAUSES[cause] ? `by ${CAUSES[cause]}` : label(cause).toLowerCase());

/** Only a web address becomes a link. */
export const webUrl = (url: string) =>
  URL.canParse(url) && /^https?:$/.test(new URL(url).protocol) ? new URL(url) : undefined;

/** Any part of a document, for reading. */
export function valueText(value: unknown): string {
  if (Array.isArray(value)) return value.map(valueText).join(", ");
  if (typeof value === "number") return value.toLocaleString(undefined, { maximumFractionDigits: 20 });
  if (typeof value === "string")
    return /^\d{4}-\d\d-\d\dT[\d:.]{12}Z$/.test(value) && Date.parse(value) ? dayAndTime(value) : value;
  if (typeof value !== "object" || !value) return String(value);
  return Object.entries(value)
    .map(([name, part]) => `${name}: ${valueText(part)}`)
    .join("; ");
}
