// The options that say which column fills which field, for `import` and `merge` alike.
import { invalid } from "../../errors.ts";
import { type Conventions, checkSpelling, quoted } from "./conventions.ts";

/** Each is a list of texts, written as on the command line. */
export interface ColumnOptions {
  /** `COLUMN=FIELD`. With any, other columns are left out. */
  column?: string[];
  /** `FIELD=VALUE`, for records whose columns give none. */
  set?: string[];
  /** `FIELD:WORD=VALUE`. The word `*` stands for any that is not of the field's kind. */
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
  /** What stands for a value of another kind. */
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

export const COLUMN_OPTIONS = Object.keys(FORMS) as (keyof ColumnOptions)[];

export const wordOf = (text: string) => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();

export function partsOf(option: keyof ColumnOptions, text: string) {
  const [form, usage] = FORMS[option];
  const { field = "", word = "", value = "" } = form.exec(text.trim())?.groups ?? {};
  if (!field.trim()) throw invalid(`${usage}; got ${quoted(text)}.`);
  return { field: field.trim(), word: word.trim(), value: value.trim() };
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
    const rule: FieldRule<Field> = rules.get(key) ?? { field, columns: [], words: new Map(), conventions: options };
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
    if (word === "*") ruleOf(field).otherwise = value;
    else ruleOf(field).words.set(wordOf(word), value);
  }
  for (const { field, value: timezone } of each("timezoneOf")) {
    checkSpelling({ timezone });
    ruleOf(field).conventions = { ...options, timezone };
  }
  return [...rules.values()];
}
