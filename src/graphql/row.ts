import { builder } from "./builder.ts";
import { reads } from "./document-parts.ts";
import { recordTypes } from "./record.ts";

export const rowTypes = recordTypes({
  name: "Row",
  description: "A row of a tracked table.",
  idDescription: "`<schema>.<table>:<primary key>`.",
});

builder.objectField(rowTypes.record, "document", (t) =>
  t.expose("json", { type: "JSON", description: "Its tracked columns, by name.", extensions: reads() }),
);
