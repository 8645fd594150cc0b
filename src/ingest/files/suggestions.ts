// Proposes fields for a file's columns. A person checks what it proposes: no import acts on it.
import type { CatalogueSubject } from "../../records/subject.ts";
import { wordKey } from "./calendar-names.ts";
import { CLOSING_TIME, COLUMN_NAMES } from "./column-names.ts";
import { type Field, fieldOfHeader, fieldsOf, pathOf } from "./fields.ts";
import { flagsOf, type ReadingOption, readingOptionsIn, shellWord } from "./flags.ts";

export interface SuggestOptions extends Partial<Record<ReadingOption, string | string[]>> {
  subject: CatalogueSubject;
  language?: string;
  source?: string;
  format?: string;
}

/** By column, the field that its name suggests. */
export function suggestFields(columns: string[], { subject, language = "en" }: SuggestOptions): Map<string, Field> {
  const suggested = new Map<string, Field>();
  for (const column of columns) {
    const field = fieldOfHeader(column, subject);
    if (field) suggested.set(column, field);
  }
  const keyOf = (column: string) => wordKey(column).replace(/[^\p{L}]/gu, "");
  for (const [name, patterns] of Object.entries(COLUMN_NAMES)) {
    const field =
      fieldOfHeader(`${name}.${language}`, subject) ??
      [...fieldsOf(subject).values()].find((each) => each.name === name);
    const isPlaced = [...suggested.values()].some((other) => other.name === name || other.group === name);
    const free = columns.filter(
      (column) =>
        !suggested.has(column) && !CLOSING_TIME.test(keyOf(column)) && (name === "id" || !/[\s_]id$/i.test(column)),
    );
    const [column] = patterns.flatMap((pattern) => free.filter((each) => pattern.test(keyOf(each))));
    if (field && column && !isPlaced) suggested.set(column, field);
  }
  const inOrder = new Map([...suggested].sort(([a], [b]) => columns.indexOf(a) - columns.indexOf(b)));
  // Without its time, a deadline would be the end of its day.
  const closing = [...suggested.values()].find(({ name }) => name === "closes_at");
  const time = columns.find((column) => !suggested.has(column) && CLOSING_TIME.test(keyOf(column)));
  return closing && time ? inOrder.set(time, closing) : inOrder;
}

/** The name that is quickest to type. */
export const shortName = (field: Field) =>
  field.kind === "prose" || field.kind === "any" ? pathOf(field) : field.name;

/** The words of an import with these columns, where `COLUMN` stands for one that is needed and was not found. */
export function commandFor(path: string, suggested: Map<string, Field>, options: SuggestOptions): string[] {
  const fields = [...suggested.values()];
  const column = [
    ...(fields.some((field) => pathOf(field) === "id") ? [] : ["COLUMN=id"]),
    ...(fields.some(({ group }) => group === "titles") ? [] : [`COLUMN=titles.${options.language ?? "en"}`]),
    ...[...suggested].map(([name, field]) => `${name}=${shortName(field)}`),
  ];
  const { source = "NAME", subject, format } = options;
  const { column: _given, ignoreColumns: _ignored, ...reading } = readingOptionsIn(options);
  const flags = flagsOf({
    source,
    subject: subject.name === "subsidy" ? undefined : subject.name,
    format,
    column,
    ...reading,
  });
  return [`tidemark import ${shellWord(path)}`, ...flags];
}

export const commandToTry = (path: string, columns: string[], options: SuggestOptions) =>
  `Check these columns, and try: ${commandFor(path, suggestFields(columns, options), options).join(" ")}`;
