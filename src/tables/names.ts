// GraphQL names for what Postgres names freely. Whatever came first keeps its name, so adding to a database renames nothing.

const GRAPHQL_NAME = /^(?!__)[A-Za-z_]\w*$/;

/** The fields that every row has, and the words of a filter. */
const ROW_FIELDS = "id version createdAt updatedAt removal versions atVersion asOf diff document and or not".split(" ");

export const capitalized = (name: string) => name.charAt(0).toUpperCase() + name.slice(1);

/** `HTTPLog` gives `httpLog`. */
export const uncapitalized = (name: string) =>
  name.replace(/^[A-Z]+(?![a-z])|^[A-Z]/, (capitals) => capitals.toLowerCase());

/** Letters lose their accents, and those of other scripts are written as their code points. */
const inAscii = (name: string) =>
  name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/(?!\w)[\p{L}\p{N}]/gu, (letter) => `u${letter.codePointAt(0)?.toString(16)}`);

const startingWell = (name: string) => (/^[A-Za-z]/.test(name) ? name : `_${name}`);

function wordsOf(name: string): string[] {
  const words = inAscii(name).match(/[A-Za-z0-9]+/g) ?? ["Unnamed"];
  const isShouted = words.length > 1 && !/[a-z]/.test(name);
  return isShouted ? words.map((word) => word.toLowerCase()) : words;
}

export const pascalCase = (name: string) => startingWell(wordsOf(name).map(capitalized).join(""));

export const camelCase = (name: string) =>
  startingWell(
    wordsOf(name)
      .map((word, index) => (index ? capitalized(word) : uncapitalized(word)))
      .join(""),
  );

/** Hands out the names of one scope. */
export class Names {
  readonly #taken: Set<string>;
  readonly #family: (name: string) => string[];

  /** A name is free only if all of its `family` are, and takes them all. */
  constructor(taken: Iterable<string> = [], family = (name: string) => [name]) {
    this.#taken = new Set(taken);
    this.#family = family;
  }

  /** The first that is free, or else the last with the lowest number from 2 that is. */
  take(...wanted: string[]): string {
    const isFree = (name: string) => this.#family(name).every((member) => !this.#taken.has(member));
    let name = wanted.find(isFree);
    for (let number = 2; !name; number++) name = [`${wanted.at(-1)}${number}`].find(isFree);
    for (const member of this.#family(name)) this.#taken.add(member);
    return name;
  }
}

export const rowFieldNames = () => new Names(ROW_FIELDS);

/** `id` gives `rowId`. */
export const prefixed = (name: string) => `row${capitalized(name)}`;

/** A label that is a name already keeps it. */
export function enumValues(labels: string[]): { label: string; name: string }[] {
  const isName = (label: string) => GRAPHQL_NAME.test(label) && !["true", "false", "null"].includes(label);
  const names = new Names(["true", "false", "null", ...labels.filter(isName)]);
  return labels.map((label) => {
    const spelled = startingWell(inAscii(label).replace(/\W/g, "_").replace(/^_+/, ""));
    return { label, name: isName(label) ? label : names.take(spelled, `${spelled}_`) };
  });
}
