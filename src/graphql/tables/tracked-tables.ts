// The model as data, for programs that work with any table.
import type { Relation, TableColumn, TrackedTable } from "../../tables/model.ts";
import type { Builder } from "../builder.ts";
import { pure } from "../policy.ts";
import { objectTypeName } from "../types/type-names.ts";
import { canSeeTable } from "./access.ts";
import { tableModelOf } from "./model.ts";

const namesOf = (columns: TableColumn[]) => columns.map(({ name }) => name);

const derived = <Parent, Value>(description: string, resolve: (parent: Parent) => Value) => ({
  description,
  ...pure(),
  resolve,
});

export function defineTrackedTables(builder: Builder): void {
  const column = builder.objectRef<TableColumn>("TrackedColumn").implement({
    description: "A served column of a tracked table.",
    fields: (t) => ({
      name: t.exposeString("name", { description: "Of its field, and in filters." }),
      column: t.exposeString("field", { description: "Its name in documents." }),
      kind: t.string(
        derived(
          "boolean, int, bigint, float, decimal, text, uuid, date, time, timestamp, enum, json or other.",
          ({ type }: TableColumn) => type.kind,
        ),
      ),
      isList: t.boolean(derived("Whether it holds arrays of that kind.", ({ type }: TableColumn) => type.isList)),
      enumValues: t.stringList({
        nullable: true,
        ...derived("An enum's values, by their names here.", ({ type }: TableColumn) =>
          type.enum?.values.map(({ name }) => name),
        ),
      }),
      comment: t.exposeString("comment", { nullable: true, description: "From the database." }),
    }),
  });
  const relation = builder.objectRef<Relation>("TrackedRelation").implement({
    description: "A field that leads from a row to other rows.",
    fields: (t) => ({
      name: t.exposeString("name", { description: "Of the field." }),
      isList: t.exposeBoolean("isList", { description: "Whether it gives a page." }),
      target: t.string(derived("The subject that it leads to.", ({ target }: Relation) => target.subject)),
      from: t.stringList(
        derived("The columns of this row, or of the join table's.", ({ from }: Relation) => namesOf(from)),
      ),
      to: t.stringList(derived("The target's columns that equal them.", ({ to }: Relation) => namesOf(to))),
      through: t.string({
        nullable: true,
        ...derived("The subject of a join table that it passes.", ({ through }: Relation) => through?.target.subject),
      }),
    }),
  });
  const table = builder.objectRef<TrackedTable>("TrackedTable").implement({
    description: "A table that `tables` serves.",
    fields: (t) => ({
      subject: t.exposeString("subject", { description: "`<schema>.<table>`." }),
      typeName: t.string(
        derived("The type of its rows.", ({ subject }: TrackedTable) => objectTypeName(builder, subject)),
      ),
      fieldName: t.exposeString("fieldName", {
        description: "Its field of `Tables`. That for a page adds `Collection`.",
      }),
      comment: t.exposeString("comment", { nullable: true, description: "From the database." }),
      key: t.stringList(derived("The names of its key's columns.", ({ key }: TrackedTable) => namesOf(key))),
      columns: t.expose("columns", { type: [column], description: "Those that are served, in the table's order." }),
      relations: t.expose("relations", { type: [relation], description: "To the other tables here." }),
    }),
  });
  builder.queryField("trackedTables", (t) =>
    t.field({
      type: [table],
      description: "The tables that `tables` serves, with their keys, columns and relations.",
      feature: "none",
      parts: [],
      resolve: (_, __, context) =>
        [...tableModelOf(builder).tables.values()].filter((one) => canSeeTable(context, one)),
    }),
  );
}
