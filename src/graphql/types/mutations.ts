import type { Database } from "../../db/database.ts";
import type { Tombstone } from "../../history/version.ts";
import { tombstoneOf } from "../../history/version.ts";
import { actingAs } from "../../history/writer.ts";
import { importListing } from "../../ingest/import.ts";
import type { ImportReport } from "../../ingest/listing.ts";
import { removeRecord, restoreRecord } from "../../ingest/removal.ts";
import { setSourceEnabled } from "../../ingest/source-switch.ts";
import { parseDuration } from "../../records/time.ts";
import { type Builder, perBuilder } from "../builder.ts";
import type { ArgumentBuilder } from "../connection.ts";
import type { Context } from "../context.ts";
import { sourceType } from "./source.ts";
import { tombstoneType } from "./tombstone.ts";
import { versionType } from "./version.ts";

/** Runs a write in the caller's name. What the mutation then selects is read from after it. */
export async function written<Result>(
  context: Context,
  write: (db: Database) => Promise<Result>,
  reason?: string | null,
): Promise<Result> {
  const result = await write(actingAs(context.database, { actor: context.caller.account, reason }));
  // The write is committed, so it must not be reported as failed.
  context.readState = await context.readStates.fresh().catch(() => context.readState);
  return result;
}

export const FOR_ADMINS = { feature: "admin", parts: [] } as const;

export const reasonArgument = (arg: ArgumentBuilder) =>
  arg.string({ description: "Why. Admins read it on the versions that this makes." });

export const importReportType = perBuilder((builder) =>
  builder.objectRef<ImportReport>("ImportReport").implement({
    description: "What an import did, in records.",
    fields: (t) => ({
      created: t.exposeInt("created", { description: "New ones." }),
      updated: t.exposeInt("updated", { description: "Those that got a new version." }),
      unchanged: t.exposeInt("unchanged", { description: "Those that were listed and left as they were." }),
      removed: t.exposeInt("removed", { description: "Those that a complete listing lacked." }),
      restored: t.exposeInt("restored", { description: "Removed ones that were listed again." }),
    }),
  }),
);

export function defineMutations(builder: Builder): void {
  builder.mutationFields((t) => {
    const flag = (description: string) => t.arg.boolean({ required: true, defaultValue: false, description });
    const recordId = () => t.arg.id({ required: true, description: "A subsidy or notice." });
    return {
      importRecords: t.field({
        type: importReportType(builder),
        description: "The same path as `tidemark import`: all of it is written, or none.",
        args: {
          source: t.arg.string({ required: true, description: "Its first import creates it." }),
          subject: t.arg.string({ required: true, defaultValue: "subsidy", description: "`subsidy` or `notice`." }),
          records: t.arg({ type: ["JSON"], required: true, description: "Canonical documents." }),
          complete: flag("These are all the source's records: remove the open and announced ones that it lacks."),
          grace: t.arg.string({ description: "How long a record must stay absent first, such as `14d`." }),
          allowMassRemoval: flag("Accept a complete listing that is empty or lacks over 20%."),
          overwrite: flag("Replace edits too, but for pinned ones and those in `extra`."),
          dryRun: flag("Report, and write nothing."),
          reason: reasonArgument(t.arg),
        },
        ...FOR_ADMINS,
        resolve: (_, { records, grace, reason, ...options }, context) =>
          written(
            context,
            (db) => {
              const entries = [records.map((document, index) => ({ document, place: `records[${index}]` }))];
              const graceMs = grace == null ? undefined : parseDuration(grace, "grace");
              return importListing(db, { entries }, { ...options, graceMs, cause: "api" });
            },
            reason,
          ),
      }),
      removeRecord: t.field({
        type: tombstoneType(builder),
        description:
          "Removes a record and keeps its history. A deleted one returns if it is listed again; a duplicate does not.",
        args: {
          id: recordId(),
          duplicateOf: t.arg.id({ description: "The record that it repeats." }),
          reason: reasonArgument(t.arg),
        },
        ...FOR_ADMINS,
        resolve: async (_, { id, duplicateOf, reason }, context) =>
          tombstoneOf(
            await written(context, (db) => removeRecord(db, id, duplicateOf ?? undefined), reason),
          ) as Tombstone,
      }),
      restoreRecord: t.field({
        type: versionType(builder),
        description: "Brings a removed record back, and gives its last version.",
        args: { id: recordId(), reason: reasonArgument(t.arg) },
        ...FOR_ADMINS,
        resolve: (_, { id, reason }, context) => written(context, (db) => restoreRecord(db, id), reason),
      }),
      setSourceEnabled: t.prismaField({
        type: sourceType(builder),
        description: "Disabling removes all of a source's records and hides their history. Enabling restores them.",
        args: {
          id: t.arg.string({ required: true, description: "The source." }),
          enabled: t.arg.boolean({ required: true, description: "Whether to serve it." }),
          reason: reasonArgument(t.arg),
        },
        ...FOR_ADMINS,
        resolve: async (query, _, { id, enabled, reason }, context) => {
          await written(context, (db) => setSourceEnabled(db, id, enabled), reason);
          return context.prisma.source.findUniqueOrThrow({ ...query, where: { id } });
        },
      }),
    };
  });
}
