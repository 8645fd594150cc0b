import type { ObjectRef } from "@pothos/core";
import type { Version } from "../../history/version.ts";
import { type Builder, perBuilder, type Types } from "../builder.ts";
import { connectionInterfaces } from "../connection.ts";
import { documentOf } from "../documents.ts";
import { liveRecordType, RECORD_OF_VERSION } from "./live-record.ts";
import { defineLookup, historyFields, type RecordTypes, recordObjectTypes } from "./record.ts";
import { objectTypeName, UNTYPED_ROW, versionTypeName } from "./type-names.ts";
import { versionType } from "./version.ts";

const ID_DESCRIPTION = "`<schema>.<table>:<primary key>`.";

/** What the types of all tables share. */
const rowInterfaces = perBuilder((builder) => {
  const version = builder.interfaceRef<Version>("RowVersion").implement({
    description: "A row as it stood for a time.",
    interfaces: [builder.nodeInterfaceRef(), versionType(builder)] as never,
    resolveType: (row) => versionTypeName(builder, row),
  });
  const page = connectionInterfaces(builder, {
    name: "RowVersion",
    node: version,
    description: "A page of a row's versions.",
    nameOf: ({ subject }) => `${objectTypeName(builder, subject as string)}Version`,
  });
  const record = builder.interfaceRef<Version>("Row").implement({
    description: "A row of a tracked table.",
    interfaces: [builder.nodeInterfaceRef(), liveRecordType(builder)] as never,
    resolveType: ({ subject }) => objectTypeName(builder, subject),
    fields: (t) => ({
      ...historyFields(builder, t as never, version, page.connection),
      document: t.field({
        type: "JSON",
        description: "Its tracked columns, by name.",
        cache: "parent",
        resolve: (row, _, context) => documentOf(context, row),
      }),
    }),
  });
  builder.interfaceField(version, "record", (t) => t.field({ type: record, ...RECORD_OF_VERSION }));
  defineLookup(builder, { name: "Row", idDescription: ID_DESCRIPTION }, record);
  return { record, version, page };
});

/** The types of one table's rows and their versions, without its columns. */
export function rowObjectTypes(builder: Builder, name: string, description: string): RecordTypes {
  return recordObjectTypes(builder, { name, description, noun: "row", extending: rowInterfaces(builder) });
}

export const untypedRowTypes = perBuilder((builder) =>
  rowObjectTypes(builder, UNTYPED_ROW, "A row of a table that has no type of its own, as after `tidemark untrack`."),
);

/** For `extend`. Pothos adds an object's field to an interface too, and so to every table's type. */
export function rowTypes(builder: Builder): RecordTypes {
  const { record, version } = rowInterfaces(builder);
  return { record, version } as unknown as Record<keyof RecordTypes, ObjectRef<Types, Version>>;
}
