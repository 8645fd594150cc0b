// The tracked tables that a schema is built from, and the names of their types.
import { type EnumType, NO_TABLES, type TableModel, type ValueKind } from "../../tables/model.ts";
import { Names } from "../../tables/names.ts";
import type { Builder } from "../builder.ts";

export const SCALAR_NAMES = {
  bigint: "BigInt",
  decimal: "BigFloat",
  uuid: "UUID",
  date: "Date",
  time: "Time",
  timestamp: "Timestamp",
} satisfies Partial<Record<ValueKind, string>>;

const SHARED_NAMES = [
  ...Object.values(SCALAR_NAMES).flatMap((name) => [name, `${name}Filter`, `${name}ListFilter`]),
  ...["Boolean", "Int", "Float", "String", "JSON", "Opaque"].flatMap((name) => [`${name}Filter`, `${name}ListFilter`]),
  "FilterIs",
  "OrderByDirection",
];

const SUFFIXES = " Connection Edge Filter ListFilter OrderBy Version VersionConnection VersionEdge".split(" ");

interface SchemaTables {
  model: TableModel;
  /** By a table's subject, an enum, or the usual name of a type that tables share. */
  names: Map<string | EnumType, string>;
}

const known = new WeakMap<Builder, SchemaTables>();

/** Comes before any type is defined. `taken` are the names of the schema's other types. */
export function setTables(builder: Builder, model: TableModel, taken: string[]): void {
  const shared = new Names(taken);
  const names: SchemaTables["names"] = new Map(SHARED_NAMES.map((name) => [name, shared.take(name, `Column${name}`)]));
  const own = new Names([...taken, ...names.values()], (name) => SUFFIXES.map((suffix) => name + suffix));
  // A name must not tell that a private table has taken another.
  for (const isPublic of [true, false]) {
    const tables = [...model.tables.values()].filter((table) => table.isPublic === isPublic);
    for (const { subject, typeName } of tables) names.set(subject, own.take(typeName, `${typeName}Row`));
    for (const { type } of tables.flatMap(({ columns }) => columns)) {
      if (type.enum && !names.has(type.enum)) names.set(type.enum, own.take(type.enum.name, `${type.enum.name}Enum`));
    }
  }
  known.set(builder, { model, names });
}

export const tableModelOf = (builder: Builder) => known.get(builder)?.model ?? NO_TABLES;

export const typeNameOf = (builder: Builder, named: string | EnumType) => known.get(builder)?.names.get(named);
