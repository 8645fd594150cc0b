import { type RevertReport, revertRecord, revertTransaction } from "../../revert/revert.ts";
import { MOST_LISTED, type RevertedRecord } from "../../revert/steps.ts";
import { type Builder, perBuilder } from "../builder.ts";
import { FOR_ADMINS, reasonArgument, written } from "./mutations.ts";

const revertedRecordType = perBuilder((builder) => {
  const action = builder.enumType("RevertAction", {
    description: "What a revert did to a record.",
    values: {
      RESTORED: { value: "insert", description: "It was removed, and is back." },
      UPDATED: { value: "update", description: "Some fields have their old values." },
      REMOVED: { value: "delete", description: "It is removed." },
    } as const,
  });
  return builder.objectRef<RevertedRecord>("RevertedRecord").implement({
    description: "A record that a revert changed.",
    fields: (t) => ({
      subjectId: t.exposeID("subjectId", { description: "The record's id." }),
      action: t.expose("action", { type: action, description: "What was done to it." }),
      fields: t.exposeStringList("fields", { description: "With UPDATED: the top-level fields that were written." }),
    }),
  });
});

const revertReportType = perBuilder((builder) =>
  builder.objectRef<RevertReport>("RevertReport").implement({
    description: "What a revert did, in records.",
    fields: (t) => ({
      transaction: t.exposeID("transaction", {
        nullable: true,
        description: "The revert's own, which can be reverted in turn. Null if it wrote nothing.",
      }),
      restored: t.exposeInt("restored", { description: "Removed ones that are back." }),
      updated: t.exposeInt("updated", { description: "Those that got old values." }),
      removed: t.exposeInt("removed", { description: "Those that it removed." }),
      unchanged: t.exposeInt("unchanged", { description: "Those that were as wanted already." }),
      records: t.expose("records", {
        type: [revertedRecordType(builder)],
        description: `The first ${MOST_LISTED} that it changed, in id order.`,
      }),
      notes: t.exposeStringList("notes", { description: "What is not as it was, such as hidden columns." }),
    }),
  }),
);

export function defineReverts(builder: Builder): void {
  builder.mutationFields((t) => {
    const common = () => ({
      reason: reasonArgument(t.arg),
      dryRun: t.arg.boolean({ required: true, defaultValue: false, description: "Report, and write nothing." }),
      allowLoss: t.arg.boolean({
        required: true,
        defaultValue: false,
        description: "Write what history has of a tracked row even if that is not all, with defaults for the rest.",
      }),
    });
    return {
      revertTransaction: t.field({
        type: revertReportType(builder),
        description:
          "Undoes all that a transaction wrote, as new versions, or nothing. A refusal lists the records at fault in " +
          "`extensions.conflicts`.",
        args: { id: t.arg.id({ required: true, description: "A `Change.transaction`." }), ...common() },
        ...FOR_ADMINS,
        resolve: (_, { id, reason, ...options }, context) =>
          written(context, (db) => revertTransaction(db, id, options), reason),
      }),
      revertRecord: t.field({
        type: revertReportType(builder),
        description: "Returns a record to one of its versions, as a new version, whatever has happened to it since.",
        args: {
          id: t.arg.id({ required: true, description: "A subsidy, a notice or a tracked row." }),
          to: t.arg.int({ required: true, description: "The version." }),
          ...common(),
        },
        ...FOR_ADMINS,
        resolve: (_, { id, to, reason, ...options }, context) =>
          written(context, (db) => revertRecord(db, id, to, options), reason),
      }),
    };
  });
}
