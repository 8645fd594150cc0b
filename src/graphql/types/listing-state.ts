import { createContextCache } from "@pothos/core";
import DataLoader from "dataloader";
import { readAbsentRecords } from "../../ingest/absent-records.ts";
import { type ListingState, readListingStates } from "../../ingest/last-listed.ts";
import { CATALOGUE_SUBJECTS } from "../../records/document.ts";
import type { Builder } from "../builder.ts";
import { type CountedPage, countedConnectionType } from "../connection.ts";
import type { Context } from "../context.ts";
import { countCost, RECORD_COST, ROOT_PAGE } from "../costs.ts";
import { VERSIONS } from "../items.ts";
import { loadPage } from "../metering.ts";
import { liveRecordType } from "./live-record.ts";
import type { RecordTypes } from "./record.ts";
import { subjectTypes } from "./subjects.ts";
import { subsetArguments } from "./subset.ts";

const DESCRIPTIONS: Record<keyof ListingState, string> = {
  lastListedAt: "When the last listing that had it was read, whether or not that changed it. Null if none is known.",
  absentSince: "While it is in its grace period: when the first complete listing that lacked it was read.",
  graceEndsAt:
    "While it is in its grace period: from when a complete listing that lacks it removes it, " +
    "if the period stays as long as in the last one.",
};

/** What an auditor asks of imports: when a record was last listed, and which are about to be removed. */
export function defineListingStates(builder: Builder): void {
  for (const subject of CATALOGUE_SUBJECTS) {
    const statesOf = createContextCache(
      ({ readState }: Context) =>
        new DataLoader((ids: readonly string[]) => readListingStates(readState.db, subject, ids), { cache: false }),
    );
    const record = subjectTypes[subject](builder).record as RecordTypes["record"];
    for (const [name, description] of Object.entries(DESCRIPTIONS)) {
      builder.objectField(record, name, (t) =>
        t.field({
          type: "DateTime",
          nullable: true,
          description,
          cost: RECORD_COST,
          parts: [],
          resolve: async ({ recordId }, _, context) =>
            (await statesOf(context).load(recordId))[name as keyof ListingState],
        }),
      );
    }
  }

  const connection = countedConnectionType<CountedPage>(
    builder,
    { name: "LiveRecord", node: liveRecordType(builder), description: "A page of records." },
    { cost: countCost, parts: [] },
  );
  builder.queryField("absentRecords", (t) =>
    t.field({
      type: connection,
      description: "The subsidies or notices in their grace period, in id order: their source no longer lists them.",
      args: {
        ...subsetArguments(builder, t.arg),
        subject: t.arg.string({ required: true, description: "`subsidy` or `notice`." }),
      },
      feature: "search",
      ...ROOT_PAGE,
      resolve: (_, args, context) =>
        loadPage(context, async () => ({ kind: VERSIONS, ...(await readAbsentRecords(context, args)) })),
    }),
  );
}
