import { invalid } from "../../errors.ts";
import { type Conventions, OtherKindError, plainSigns, quoted } from "./conventions.ts";
import { currenciesWith, isSignOf, splitCurrency } from "./currencies.ts";
import { readDecimal } from "./numbers.ts";

/** An amount of money, or the ends of a range. `signs` are its currency signs. */
export interface Amount {
  least?: number;
  most?: number;
  isRange: boolean;
  signs: string[];
}

const SCALES: [RegExp, number][] = [
  [/(?<=\d) ?(?:k|thousand)(?!\p{L})/iu, 3],
  [/(?<=\d) ?万/u, 4],
  [/(?<=\d) ?(?:m|millions?|mio|mln)(?!\p{L})\.?/iu, 6],
  [/(?<=\d) ?[億亿]/u, 8],
  [/(?<=\d) ?千/u, 3],
  [/(?<=\d) ?(?:bn|billion|mrd|mld)(?!\p{L})\.?/iu, 9],
];
const RANGE = /^(?:between ?|from ?)?(.*?\d.*?) ?(?:(?<![a-z])(?:and|to)(?![a-z])|[-–—~]) ?(\D*\d.*)$/i;
const AT_MOST = /^(?:up to|上限|最大|bis zu|jusqu['’]à|hasta|max(?:imum)?\.?:?|≤) ?(.+)$/i;
const AT_LEAST = /^(?:from|at least|more than|over|min(?:imum)?\.?:?|≥) ?(.+)$/i;

function readOne(text: string, conventions: Conventions) {
  const [scale, power = 0] = SCALES.find(([word]) => word.test(text)) ?? [];
  // Digits after the word, as in 1万5000, would be joined to those before it.
  if (scale && /\d/.test(text.split(scale)[1] ?? "")) throw new OtherKindError(`${quoted(text)} is not a number`);
  const { number, signs } = splitCurrency(scale ? text.replace(scale, "") : text);
  if (/^(Rp|IDR).*\d ?M$/.test(text)) throw invalid(`${quoted(text)} is ambiguous, as M is also the Indonesian miliar`);
  if (number.endsWith("%")) throw new OtherKindError(`${quoted(text)} is a share, not an amount`);
  const value = Number(readDecimal(signs.length || scale ? number : text, conventions));
  return { value: power ? Number((value * 10 ** power).toPrecision(15)) : value, power, signs };
}

/** Reads `€ 5.000,00`, `$1.5 million`, `Up to £10k` and `Between $5,000 and $50,000`. */
export function readAmount(written: string, conventions: Conventions): Amount {
  const text = plainSigns(written);
  const [, from, to] = (text.length < 200 && !/\de-\d/i.test(text) && RANGE.exec(text)) || [];
  try {
    if (from && to) {
      const [least, most] = [readOne(from, conventions), readOne(to, conventions)];
      if (most.power && !least.power && least.value > 0 && least.value * 10 ** most.power <= most.value) {
        throw invalid(`${quoted(written)} is ambiguous: write its first amount in full`);
      }
      if (least.value > most.value) throw invalid(`${quoted(written)} is a range that ends below its start`);
      return { least: least.value, most: most.value, isRange: true, signs: [...least.signs, ...most.signs] };
    }
    const [atMost, atLeast] = [AT_MOST.exec(text)?.[1], AT_LEAST.exec(text)?.[1]];
    const { value, signs } = readOne(atMost ?? atLeast ?? text, conventions);
    return {
      least: atMost ? undefined : value,
      most: atLeast ? undefined : value,
      isRange: !!(atMost ?? atLeast),
      signs,
    };
  } catch (error) {
    throw error instanceof OtherKindError && !text.endsWith("%")
      ? new OtherKindError(`${quoted(written)} is not a number`)
      : error;
  }
}

/** Reading an amount drops its signs, so they must agree with the stated currency, or leave no doubt about it. */
export function currencyOf(signs: string[], stated: string | undefined): string | undefined {
  const [only] = signs.map(stated ? () => [] : currenciesWith).find((codes) => codes.length === 1) ?? [];
  const code = stated?.toUpperCase() ?? only;
  const other = signs.find((sign) => !code || !isSignOf(sign, code));
  if (!other) return code;
  if (code) throw invalid(`is in ${other}, and its currency is ${code}`);
  const example = { $: "USD", "£": "GBP", "¥": "JPY" }[other] ?? currenciesWith(other)[0];
  throw invalid(`is in ${other}, which several currencies use: name one, such as --set currency=${example}`);
}
