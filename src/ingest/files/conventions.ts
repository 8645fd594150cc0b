import { Temporal } from "temporal-polyfill";
import { z } from "zod";
import { invalid, TidemarkError } from "../../errors.ts";

/** How a file spells its values. What is left unsaid is never guessed. */
export interface Conventions {
  /** An IANA zone such as `Europe/Brussels`, for dates and times that carry none. */
  timezone?: string;
  /** Set for an export that is imported with no zone of its own. A time without one may have lost its UTC. */
  needsZone?: boolean;
  /** Whether 01/02/2026 is in February (`dmy`) or in January (`mdy`). `ymd` is for years of two digits. */
  dateOrder?: "dmy" | "mdy" | "ymd";
  /** Whether a time of 00:00 stands for its whole day, or is that instant. */
  midnight?: "day" | "exact";
  /** Set for a publisher's own columns, where a deadline that may be no real time is refused. */
  strictDeadlines?: "oneColumn" | "timeColumn";
  /** A code such as `pl`, for month names that differ between languages. */
  language?: string;
  /** Whether 1,234 is above a thousand (`.`) or below two (`,`). */
  decimalMark?: "." | ",";
  /** What divides the items of a list in one cell. */
  listSeparator?: string;
}

const accepted = (attempt: (value: string) => unknown) => (value: string) => {
  try {
    attempt(value);
    return true;
  } catch {
    return false;
  }
};

const isZone = accepted((zone) => Temporal.Now.zonedDateTimeISO(zone));
const isLanguage = (code: string) => /^[a-z]{2,3}(-|$)/i.test(code) && accepted(Intl.getCanonicalLocales)(code);
const isEncoding = accepted((label) => new TextDecoder(label));

const spelling = z.object({
  timezone: z.string().refine(isZone, "The time zone must be a name such as Europe/Brussels or UTC").optional(),
  dateOrder: z.enum(["dmy", "mdy", "ymd"], "The date order must be dmy, mdy or ymd").optional(),
  midnight: z.enum(["day", "exact"], "--midnight must be day or exact").optional(),
  language: z.string().refine(isLanguage, "The language must be a code such as en or nl-BE").optional(),
  decimalMark: z.enum([".", ","], 'The decimal mark must be "." or ","').optional(),
  listSeparator: z.string().min(1, "The list separator must not be empty").optional(),
  delimiter: z
    .string()
    .regex(/^([^"\w\s]|\t|tab)$/, 'The delimiter must be one mark, such as ";", or the word tab')
    .optional(),
  encoding: z.string().refine(isEncoding, "The encoding must be a name such as windows-1252 or utf-16le").optional(),
});

export function checkSpelling(options: Conventions & { delimiter?: string; encoding?: string }): void {
  const issue = spelling.safeParse(options, { reportInput: true }).error?.issues[0];
  if (issue) throw invalid(`${issue.message}; got ${JSON.stringify(issue.input)}.`);
}

/** A value that is not of the wanted kind at all, such as prose for a date. One that is ambiguous or wrong is not this. */
export class OtherKindError extends TidemarkError {
  constructor(message: string) {
    super("INVALID_PARAMETER", message);
  }
}

/** A value as an error message shows it. */
export const quoted = (text: string) => JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);

/** Full-width digits and special spaces as plain ones. Whole NFKC would also turn the footnote in 10² into a digit. */
export const plainSigns = (text: string) => text.replace(/[\p{Zs}\uff01-\uffe6]/gu, (sign) => sign.normalize("NFKC"));
