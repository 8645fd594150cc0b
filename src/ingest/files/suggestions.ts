// Proposes fields for a file's columns. A person checks what it proposes: no import acts on it.
import type { CatalogueSubject } from "../../records/subject.ts";
import { wordKey } from "./calendar-names.ts";
import { type Field, fieldOfHeader, fieldsOf, pathOf } from "./fields.ts";
import { flagsOf, type ReadingOption, readingOptionsIn, shellWord } from "./flags.ts";

/** By field, patterns for a column's name in lower case without marks, the surest first. */
const NAMES: Record<string, RegExp[]> = {
  id: [
    /^(id|uid|uuid|key|ref|identifier|ocid)$/,
    /[a-z]id$(?<!valid|paid|aid|bid)/,
    /reference|(number|numero|nummer|code)$/,
  ],
  titles: [
    /^(title|titre|titel|titulo|titolo|tytul)$/,
    /title|titre|titel|titulo|intitule/,
    /^(name(en)?|nom|naam|nombre|objet|objeto)$/,
    /(grant|program|programme|opportunity|call|scheme|project)name$/,
  ],
  descriptions: [
    /^(description|descripcion|descrizione|beschreibung|omschrijving)$/,
    /description|summary|synopsis|purpose|abstract/,
  ],
  status: [/^(status|statut|estado|stato)$/, /status$/],
  issuer: [
    /^(issuer|funder|buyer|agency|acheteur)(name)?$/,
    /agency|funder|buyer|authority|organi[sz]ation|department|sponsor/,
  ],
  url: [/^(url|link|lien|website)$/, /url|link$/],
  topics: [/categor|topics?$|themes?$|tags$|sectors?$|cpv/],
  regions: [/^(regions?|country|countries|nuts)$/],
  opens_at: [/^open(s|ing)?(date|at)$/, /open(s|ing)?date|ouverture/],
  closes_at: [
    /^(deadline|clos(es?|ing)(date|at)?|duedate)$/,
    /deadline|clos(es?|ing)date|duedate|datelimite|cloture|frist|plazo|scadenza/,
  ],
  published_at: [/publi(shed|cation)/],
  amount_min: [/floor|min(imum)?(amount|award|grant)|(amount|award|grant|funding)min/],
  amount_max: [
    /ceiling|max(imum)?(amount|award|grant)|(amount|award|grant|funding)max/,
    /^(amount|montant|bedrag|importe)$/,
  ],
  budget_total: [/budget|avail(able)?funds|total(funding|amount)/],
  amount: [/^(amount|value|estimatedvalue|montant|importe)$/, /(amount|value)$/],
  currency: [/currency$|^devise$/],
};

const CLOSING_TIME = /^(deadline|clos(es?|ing)|due)(time|hour)$|^heurelimite$/;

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
  for (const [name, patterns] of Object.entries(NAMES)) {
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
