// The signs of currencies, as `Intl` writes them in English and at home.

/** What stands before and after the digits, apart from a minus sign or brackets. */
const AROUND =
  /^([-−(]?) ?([^\d\s.,()+−-][^\d\s()+−-]*(?: ?\$)?)? ?([-−]?\.?\d.*?) ?([\p{L}\p{Sc}][\p{L}\p{Sc}.]*)?(\)?)$/u;

const plain = (sign: string) => sign.normalize("NFKC").replace(/[\s.]/g, "");

const signsByCode = new Map<string, Set<string>>();

function signsOf(code: string): Set<string> {
  const known = signsByCode.get(code);
  if (known) return known;
  // A currency's code starts with that of its country.
  const home = new Intl.Locale("und", { region: code.slice(0, 2) }).maximize().baseName;
  const signIn = (locale: string, currencyDisplay: "symbol" | "narrowSymbol" | "name") =>
    new Intl.NumberFormat(locale, { style: "currency", currency: code, currencyDisplay })
      .formatToParts(5)
      .find(({ type }) => type === "currency")?.value ?? code;
  const signs = [code, signIn("en", "symbol"), signIn("en", "narrowSymbol"), signIn(home, "symbol")];
  // Australians write AU$ and US$.
  if (signs.includes("$")) signs.push(`${code.slice(0, 2)}$`);
  const name = signIn(home, "name");
  if (!name.includes(" ")) signs.push(name);
  if (code === "EUR") signs.push("euro", "Euro", "Euros");
  signsByCode.set(code, new Set(signs.map(plain)));
  return signsOf(code);
}

const codesBySign = new Map<string, string[]>();

/** The currencies that are written with a sign, such as `zł`, `US$` or `EUR`. */
export function currenciesWith(sign: string): string[] {
  // Looking through every currency takes a tenth of a second.
  if (sign === "€") return ["EUR"];
  const known = codesBySign.get(sign);
  if (known) return known;
  const all = Intl.supportedValuesOf("currency");
  const codes = all.includes(sign) ? [sign] : all.filter((code) => signsOf(code).has(plain(sign)));
  if (codesBySign.size < 1_000) codesBySign.set(sign, codes);
  return codes;
}

export const isSignOf = (sign: string, code: string) => /^[A-Z]{3}$/.test(code) && signsOf(code).has(plain(sign));

const isSign = (sign: string) => /^[$£¥]$/.test(sign) || (sign.length < 12 && currenciesWith(sign).length > 0);

/** Takes the currency signs off a number. A text with anything else around its digits comes back whole. */
export function splitCurrency(text: string): { number: string; signs: string[] } {
  const [match, open, before, digits, after, close] = (text.length < 500 && AROUND.exec(text)) || [];
  const signs = [before, after].filter((sign) => sign !== undefined);
  // In `5K` and `5 M`, the letter is no kyat or loti.
  if (!match || /^[a-z]\.?$/i.test(after ?? "") || !signs.every(isSign)) return { number: text, signs: [] };
  return { number: `${open}${digits}${close}`, signs };
}
