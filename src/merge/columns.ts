// Which of a source's fields fills which column of the table, and how it is read.
import { invalid } from "../errors.ts";
import type { Cell } from "../ingest/files/cell.ts";
import { type FieldRule, fieldRules, hasTranslations, plainRule, translated } from "../ingest/files/column-options.ts";
import { quoted } from "../ingest/files/conventions.ts";
import { columnKey } from "../ingest/files/header.ts";
import { checkOption, translating } from "../ingest/files/translation.ts";
import { valueReaders } from "../ingest/files/values.ts";
import type { SourceOptions, SourceRow } from "./source.ts";
import type { Target, TargetColumn } from "./target.ts";
import { isJsonKind, isTimeKind, readCell, type Value } from "./values.ts";

export interface ColumnReader {
  column: TargetColumn;
  position: number;
  isKey: boolean;
  /** The fields of the source that `--column` gives it: one, or a day and its time. */
  fields: string[];
  constant?: Value;
  read(cell: Cell): Value;
  /** Whether a text in JSON is read as a cell is, and not passed to Postgres as it stands. */
  takesAsCell(text: string): boolean;
}

function columnNamed({ table, columns, unwritable }: Target, field: string, advice = ""): TargetColumn {
  const isSame = (name: string) => columnKey(name) === columnKey(field);
  const exact = columns.filter(({ name }) => name === field);
  const [match, other] = exact.length ? exact : columns.filter(({ name }) => isSame(name));
  if (match && !other) return match;
  const cause = unwritable.some(isSame)
    ? "is set by the database"
    : `is not a column of ${table.sql}, which has ${columns.map(({ name }) => name).join(", ")}`;
  throw invalid(`${quoted(field)} ${cause}.${advice}`);
}

function columnReader(rule: FieldRule<TargetColumn>, target: Target, { onOtherKind }: SourceOptions): ColumnReader {
  const { field: column, columns, constant, otherwise, conventions } = rule;
  if (columns.length > 1 && !isTimeKind(column.kind)) {
    throw invalid(`--column gives ${column.name} twice, and only a date takes its time from a second column.`);
  }
  const values = valueReaders(conventions);
  const isKey = target.key.includes(column);
  const plain = (cell: Cell) => readCell(values, cell, column, isKey, conventions);
  const isAlwaysCell = isTimeKind(column.kind) || (otherwise !== undefined && !isJsonKind(column.kind));
  return {
    column,
    position: target.columns.indexOf(column),
    isKey,
    fields: columns,
    constant: constant && checkOption(`--set ${column.name}`, () => plain(constant)),
    read: translating(plain, rule, { name: column.name, onOtherKind }),
    takesAsCell: (text) => isAlwaysCell || (hasTranslations(rule) && translated(text.trim(), rule) !== undefined),
  };
}

export class ColumnReaders {
  /** Those that `--column` names. If there are none, each field fills the column of its name. */
  readonly picked: ColumnReader[];
  /** The source's fields that hold the natural key. */
  readonly keys: string[];
  readonly #target: Target;
  readonly #ignored: string[];
  readonly #all: ColumnReader[];
  readonly #constants: ColumnReader[];
  readonly #byField = new Map<string, ColumnReader | undefined>();

  constructor(target: Target, options: SourceOptions) {
    const rules = fieldRules(options, (name) => {
      const column = columnNamed(target, name);
      return [column.name, column];
    });
    this.#target = target;
    this.#ignored = options.ignoreColumns ?? [];
    this.#all = target.columns.map((field) => {
      const rule = rules.find((each) => each.field === field);
      return columnReader(rule ?? plainRule(field, options), target, options);
    });
    this.#constants = this.#all.filter(({ constant }) => constant !== undefined);
    this.picked = this.#all.filter(({ fields }) => fields.length);
    this.keys = target.key.flatMap((column) => {
      const { fields, constant } = this.#all[target.columns.indexOf(column)] as ColumnReader;
      if (fields.length || constant !== undefined) return fields;
      if (this.picked.length === 0) return column.name;
      throw invalid(`${column.name} is in the key, so give it a --column or a --set.`);
    });
  }

  /** Finds a field's column by any spelling of its name. Undefined for a field to leave out. */
  named(field: string): ColumnReader | undefined {
    if (this.#byField.has(field)) return this.#byField.get(field);
    const isExact = this.#target.columns.some(({ name }) => name === field);
    const isLeftOut = this.#ignored.some((name) => (isExact ? name === field : columnKey(name) === columnKey(field)));
    const advice = " Leave it out with --ignore-columns, or pick columns with --column.";
    const column = isLeftOut ? undefined : columnNamed(this.#target, field, advice);
    this.#byField.set(
      field,
      this.#all.find((reader) => reader.column === column),
    );
    return this.#byField.get(field);
  }

  withConstants(values: SourceRow["values"]): SourceRow["values"] {
    for (const { position, constant } of this.#constants) values[position] ??= constant;
    return values;
  }
}
