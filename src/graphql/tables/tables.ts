import type { Builder } from "../builder.ts";
import { PAGE_STATEMENT_COST } from "../costs.ts";
import { pure } from "../policy.ts";
import { catalogOf } from "./catalog.ts";
import { valueRefOf } from "./column-types.ts";
import { readTables, type SelectedTables } from "./read.ts";
import { selectedResult } from "./results.ts";
import { pageField, rowField, tableTypes } from "./table-types.ts";

export function defineTables(builder: Builder): void {
  const tables = builder.objectRef<SelectedTables>("Tables").implement({
    description: "The tracked tables at one instant.",
    fields: (t) => ({
      at: t.field({
        type: "DateTime",
        nullable: true,
        description: "The instant that was asked for. Null for the present.",
        ...pure(),
        resolve: ({ layout }) => layout.at,
      }),
    }),
  });
  for (const types of tableTypes(builder).values()) {
    const { fieldName, subject, key } = types.table;
    builder.objectFields(tables, (t) => ({
      [fieldName]: t.field({
        ...rowField(types),
        description: `One row of ${subject} by its key, or null.`,
        args: Object.fromEntries(
          key.map(({ name, type }) => {
            const value = valueRefOf(builder, type);
            return [
              name,
              t.arg({ type: type.isList ? ([value] as never) : value, required: true, description: "Of its key." }),
            ];
          }),
        ),
        parts: [],
        resolve: (parent, _, context, info) => selectedResult(parent, context, info) as never,
      }),
      [`${fieldName}Collection`]: t.field({
        ...pageField(types, t.arg, PAGE_STATEMENT_COST),
        description: `A page of ${subject}.`,
        parts: [],
        resolve: (parent, _, context, info) => selectedResult(parent, context, info) as never,
      }),
    }));
  }
  builder.queryField("tables", (t) =>
    t.field({
      type: tables,
      description: "The tracked tables, with their relations. All that is selected here is read at one instant.",
      args: { at: t.arg({ type: "DateTime", description: "By default the present. It needs the feature as_of." }) },
      feature: "search",
      parts: [],
      resolve: (_, { at }, context, info) => readTables(catalogOf(builder), context, info, at ?? undefined),
    }),
  );
}
