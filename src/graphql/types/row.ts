import { perBuilder } from "../builder.ts";
import { documentOf } from "../documents.ts";
import { recordTypes } from "./record.ts";

export const rowTypes = perBuilder((builder) => {
  const types = recordTypes(builder, {
    name: "Row",
    description: "A row of a tracked table.",
    idDescription: "`<schema>.<table>:<primary key>`.",
  });
  builder.objectField(types.record, "document", (t) =>
    t.field({
      type: "JSON",
      description: "Its tracked columns, by name.",
      cache: "parent",
      resolve: (row, _, context) => documentOf(context, row),
    }),
  );
  return types;
});
