import { perBuilder } from "../builder.ts";
import { recordTypes } from "./record.ts";

export const rowTypes = perBuilder((builder) => {
  const types = recordTypes(builder, {
    name: "Row",
    description: "A row of a tracked table.",
    idDescription: "`<schema>.<table>:<primary key>`.",
  });
  builder.objectField(types.record, "document", (t) =>
    t.expose("json", { type: "JSON", description: "Its tracked columns, by name." }),
  );
  return types;
});
