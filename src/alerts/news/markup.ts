/** HTML that is safe to send. Only `html` makes it. */
class Markup {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  toString(): string {
    return this.#text;
  }
}

export type Html = Markup;

type Part = Html | string | false | null | undefined | Part[];

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

function spell(part: Part): string {
  if (Array.isArray(part)) return part.map(spell).join("");
  if (typeof part === "string") return part.replace(/[&<>"]/g, (character) => ENTITIES[character] as string);
  return part ? String(part) : "";
}

/** A template in which every string is text. Attributes must be in double quotes. */
export const html = (literals: TemplateStringsArray, ...parts: Part[]): Html =>
  new Markup(literals.map((literal, index) => literal + spell(parts[index])).join(""));

/**
 * Text that cannot start a line of its own in a mail or a calendar, holds nothing that XML forbids, and does not turn the
 * writing direction of what follows it.
 */
export const oneLine = (text: string) =>
  text
    .toWellFormed()
    .replace(/[\u202a-\u202e\u2066-\u2069\ufffe\uffff]/g, "")
    .replace(/[\p{Cc}\u2028\u2029 ]+/gu, " ")
    .trim();
