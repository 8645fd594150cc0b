import { createContextCache } from "@pothos/core";
import DataLoader from "dataloader";
import { correctRecord, readEdits, releaseCorrection } from "../../ingest/edits/correct.ts";
import { type Edit, editName } from "../../ingest/edits/merge.ts";
import { type CatalogueReport, type EditOutcome, MAX_NAMED_EDITS } from "../../ingest/report.ts";
import { catalogueSubjects } from "../../records/subjects.ts";
import type { Builder } from "../builder.ts";
import type { Context } from "../context.ts";
import { RECORD_COST } from "../costs.ts";
import { pure } from "../policy.ts";
import { FOR_ADMINS, importReportType, reasonArgument, written } from "./mutations.ts";
import type { RecordTypes } from "./record.ts";
import { subjectTypes } from "./subjects.ts";
import { versionType } from "./version.ts";

function defineRecordFields(builder: Builder): void {
  const correction = builder.objectRef<Edit>("Correction").implement({
    description: "A field that an editor changed or pinned.",
    fields: (t) => ({
      field: t.string({
        description: "Its name in the document, such as `funding.amount_max`.",
        ...pure(),
        resolve: editName,
      }),
      value: t.expose("value", { type: "JSON", nullable: true, description: "Null if the edit removed it." }),
      sourceValue: t.expose("sourceValue", { type: "JSON", nullable: true, description: "What the source last said." }),
      pinned: t.exposeBoolean("pinned", { description: "Whether it stands even if the source changes the field." }),
    }),
  });
  for (const subject of Object.values(catalogueSubjects)) {
    const editsOf = createContextCache(
      ({ readState }: Context) =>
        new DataLoader((ids: readonly string[]) => readEdits(readState.db, subject, ids), { cache: false }),
    );
    builder.objectField(subjectTypes[subject.name](builder).record as RecordTypes["record"], "corrections", (t) =>
      t.field({
        type: [correction],
        nullable: true,
        description: "Its standing edits, by SQL, `correctRecord` or a revert. For admins only.",
        cost: RECORD_COST,
        ...FOR_ADMINS,
        resolve: ({ recordId }, _, context) => editsOf(context).load(recordId),
      }),
    );
  }
}

function defineReportFields(builder: Builder): void {
  const importedEdit = builder.objectRef<EditOutcome>("EditedField").implement({
    description: "An edit that an import met.",
    fields: (t) => ({
      subjectId: t.exposeID("id", { description: "The record." }),
      field: t.exposeString("field", { description: "Its name in the document." }),
      sourceChanged: t.boolean({
        description: "Whether this listing changed the field, and a pin kept that out.",
        ...pure(),
        resolve: ({ sourceChanged }) => sourceChanged ?? false,
      }),
    }),
  });
  for (const outcome of ["kept", "replaced"] as const) {
    builder.objectFields(importReportType(builder), (t) => ({
      [`${outcome}Edits`]: t.field({
        type: [importedEdit],
        description: `The first ${MAX_NAMED_EDITS} edits that it ${outcome}.`,
        ...pure(),
        resolve: ({ edits }: CatalogueReport) => edits?.named.filter((edit) => edit.outcome === outcome) ?? [],
      }),
      [`${outcome}EditCount`]: t.int({
        description: `How many edits it ${outcome}.`,
        ...pure(),
        resolve: ({ edits }: CatalogueReport) => edits?.[outcome] ?? 0,
      }),
    }));
  }
}

/** Edits that outlast imports: making them, releasing them and seeing them. */
export function defineCorrections(builder: Builder): void {
  defineRecordFields(builder);
  defineReportFields(builder);
  builder.mutationFields((t) => {
    const recordId = () => t.arg.id({ required: true, description: "A subsidy or notice." });
    return {
      correctRecord: t.field({
        type: versionType(builder),
        description: "Edits fields, until the source changes them. Gives the record's last version.",
        args: {
          id: recordId(),
          set: t.arg({
            type: "JSON",
            required: true,
            description: 'Values by field, as `{"funding.amount_max": 9999}` or nested. Null removes a field.',
          }),
          pin: t.arg.boolean({ description: "True keeps them whatever the source says, and false ends that." }),
          reason: reasonArgument(t.arg),
        },
        ...FOR_ADMINS,
        resolve: (_, { id, set, pin, reason }, context) =>
          written(context, (db) => correctRecord(db, id, set, pin ?? undefined), reason),
      }),
      releaseCorrection: t.field({
        type: versionType(builder),
        description: "Unpins fields, and puts back what the source last said. Gives the record's last version.",
        args: {
          id: recordId(),
          fields: t.arg.stringList({ description: "Fields or groups. By default all edits but those in `extra`." }),
          reason: reasonArgument(t.arg),
        },
        ...FOR_ADMINS,
        resolve: (_, { id, fields, reason }, context) =>
          written(context, (db) => releaseCorrection(db, id, fields ?? undefined), reason),
      }),
    };
  });
}
