import { invalid } from "../../errors.ts";
import { type Conventions, OtherKindError, plainSigns, quoted } from "./conventions.ts";
import { splitCurrency } from "./currencies.ts";

type Mark = NonNullable<Conventions["decimalMark"]>;

const WHOLE = /^-?\d+$/;
const CENTS = /^-?\d+\.\d\d?$/;
const SIGNED = /^(?<before>[-+]?)(?<digits>[\d.,' ]+?)(?:e(?<exponent>[-+]?\d{1,3}))?(?<after>-?) ?(?<percent>%?)$/i;

/** Digits in threes, or in the Indian twos and a three, with one kind of mark between them. */
const digitsWith = (mark: Mark, thousands: string) =>
  new RegExp(`^(\\d*|[1-9]\\d{0,2}([${thousands}' ])(?:(?:\\d{3}\\2)*|(?:\\d\\d,)+)\\d{3})(?:\\${mark}(\\d+))?$`);

const DIGITS = { ".": digitsWith(".", ","), ",": digitsWith(",", ".") };

function readDigits(digits: string, mark: Mark) {
  const [match, whole = "", , fraction] = DIGITS[mark].exec(digits) ?? [];
  return match && (whole.replace(/\D/g, "") || "0") + (fraction ? `.${fraction}` : "");
}

/** A number as people write it, respelled with every digit kept, so that both `Number` and Postgres read it. */
export function readDecimal(text: string, { decimalMark }: Conventions): string {
  if (WHOLE.test(text) || (decimalMark !== "," && CENTS.test(text))) return text;
  const bare = (/^[\d.,]+$/.test(text) ? text : splitCurrency(plainSigns(text)).number)
    .replace(/(?<=\d)[.,][-–—]{1,2}$/, "")
    .replaceAll("−", "-")
    .replaceAll("’", "'")
    .replace(/^\((.+)\)$/, "-$1");
  const { before, digits = "", exponent, after, percent } = (bare.length < 500 && SIGNED.exec(bare)?.groups) || {};
  const [point, comma] = [readDigits(digits, "."), readDigits(digits, ",")];
  if (!(point || comma) || (before && after)) throw new OtherKindError(`${quoted(text)} is not a number`);

  // Nobody groups thousands in front of an exponent.
  const mark = decimalMark ?? (exponent ? (digits.includes(",") ? "," : ".") : undefined);
  if (!mark && point && comma && point !== comma) {
    throw invalid(
      `${quoted(text)} is ambiguous: add --decimal-mark . if it is ${point}, or --decimal-mark , if it is ${comma}`,
    );
  }
  const value = mark ? { ".": point, ",": comma }[mark] : point || comma;
  if (!value) throw invalid(`${quoted(text)} is not a number with the decimal mark "${mark}"`);
  const power = Number(exponent ?? 0) - (percent ? 2 : 0);
  return `${before === "-" || after ? "-" : ""}${value}${power ? `e${power}` : ""}`;
}
