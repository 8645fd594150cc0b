// The options that say which column fills which field, for `import` and `merge` alike.
import { invalid } from "../../errors.ts";
import { type Conventions, checkSpelling, quoted } from "./conventions.ts";

/** Each is a list of texts, written as on the command line. */
export interface ColumnOptions {
  /** `COLUMN=FIELD`. With any, other columns are left out. */
  column?: string[];
  /** `FIELD=VALUE`, for records whose columns give none. */
  set?: string[];
  /** `FIELD:WORD=VALUE`. A `*` in a word matches any text, and one in the value gives that back. */
  translate?: string[];
  /** `FIELD=ZONE`, for a field whose times are not in the file's zone. */
  timezoneOf?: string[];
}

/** How one field is filled. */
export interface FieldRule<Field> {
  field: Field;
  columns: string[];
  constant?: string;
  /** By `wordOf`. */
  words: Map<string, string>;
  /** The words that hold a `*`, in the order given. */
  patterns: { word: RegExp; value: string }[];
  /** What stands for a value of another kind: that of the word `*` alone. */
  otherwise?: string;
  conventions: Conventions;
}

/** A column's name and a word may hold `=`, and so may a constant. */
const FORMS = {
  column: [/^(?<word>.+)=(?<field>[^=]+)$/s, '--column takes COLUMN=FIELD, such as "Due date=closes_at"'],
  set: [/^(?<field>[^=]+)=(?<value>.*)$/s, "--set takes FIELD=VALUE, such as currency=USD"],
  translate: [
    /^(?<field>[^:]+):(?<word>.+)=(?<value>[^=]*)$/s,
    "--translate takes FIELD:WORD=VALUE, such as status:active=open",
  ],
  timezoneOf: [/^(?<field>[^=]+)=(?<value>.+)$/s, "--timezone-of takes FIELD=ZONE, such as opens_at=UTC"],
} as const;

const COLUMN_OPTIONS = Object.keys(FORMS) as (keyof ColumnOptions)[];

export const wordOf = (text: string) => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();

export function partsOf(option: keyof ColumnOptions, text: string) {
  const [form, usage] = FORMS[option];
  const { field = "", word = "", value = "" } = form.exec(text.trim())?.groups ?? {};
  if (!field.trim()) throw invalid(`${usage}; got ${quoted(text)}.`);
  return { field: field.trim(), word: word.trim(), value: value.trim() };
}

function patternOf(word: string): RegExp {
  const parts = word.split("*").map((part) => part.replace(/[\\^$.+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+"));
  return new RegExp(`^${parts.join("(.*?)")}$`, "is");
}

export const plainRule = <Field>(field: Field, conventions: Conventions, columns: string[] = []): FieldRule<Field> => ({
  field,
  columns,
  words: new Map(),
  patterns: [],
  conventions,
});

export const hasTranslations = ({ words, patterns }: FieldRule<unknown>) => words.size + patterns.length > 0;

/** Undefined if no word or pattern fits. */
export function translated(text: string, { words, patterns }: FieldRule<unknown>): string | undefined {
  const exact = words.get(wordOf(text));
  if (exact !== undefined || text === "") return exact;
  for (const { word, value } of patterns) {
    const parts = word.exec(text)?.slice(1);
    if (parts) return value.replaceAll("*", () => parts.shift() ?? "");
  }
  return undefined;
}

export const hasColumnOptions = (options: ColumnOptions) => COLUMN_OPTIONS.some((option) => options[option]?.length);

/**
 * Gathers the options by field. `find` gives a field, with the key that its spellings share.
 * `byHeader` are the columns that fill a field when no `--column` is given.
 */
export function fieldRules<Field>(
  options: ColumnOptions & Conventions,
  find: (name: string) => [key: string, field: Field],
  byHeader: string[] = [],
): FieldRule<Field>[] {
  const rules = new Map<string, FieldRule<Field>>();
  const ruleOf = (name: string) => {
    const [key, field] = find(name);
    const rule: FieldRule<Field> = rules.get(key) ?? plainRule(field, options);
    rules.set(key, rule);
    return rule;
  };
  const each = (option: keyof ColumnOptions) => (options[option] ?? []).map((text) => partsOf(option, text));
  for (const header of byHeader) ruleOf(header).columns.push(header);
  for (const { field, word } of each("column")) {
    const { columns } = ruleOf(field);
    if (!columns.includes(word)) columns.push(word);
  }
  for (const { field, value } of each("set")) ruleOf(field).constant = value || undefined;
  for (const { field, word, value } of each("translate")) {
    if (word === "*" && !value.includes("*")) ruleOf(field).otherwise = value;
    else if (word.includes("*")) ruleOf(field).patterns.push({ word: patternOf(word), value });
    else ruleOf(field).words.set(wordOf(word), value);
  }
  for (const { field, value: timezone } of each("timezoneOf")) {
    checkSpelling({ timezone });
    ruleOf(field).conventions = { ...options, timezone, needsZone: false };
  }
  return [...rules.values()];
}
