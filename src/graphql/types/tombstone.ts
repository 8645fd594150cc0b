import type { Tombstone } from "../../history/version.ts";
import { perBuilder } from "../builder.ts";
import { statusType } from "./values.ts";

const removalReasonType = perBuilder((builder) =>
  builder.enumType("RemovalReason", {
    description: "Why a record is to leave a copy.",
    values: {
      DELETED: { value: "deleted", description: "It was deleted, or its source no longer lists it." },
      DUPLICATE: { value: "duplicate", description: "It repeats the record `canonicalId`." },
      SOURCE_DISABLED: { value: "source_disabled", description: "Its source is no longer served." },
      ERASED: { value: "erased", description: "It was erased, with its history. Delete what you derived from it too." },
      LEFT_FILTER: {
        value: "left_filter",
        description: "It still exists, and no longer matches the filter or is no longer the caller's.",
      },
    } as const,
  }),
);

export const tombstoneType = perBuilder((builder) =>
  builder.objectRef<Tombstone>("Tombstone").implement({
    description: "Says that a record is gone, and why. It carries none of the content.",
    fields: (t) => ({
      subjectId: t.exposeID("recordId", { description: "The record's id." }),
      version: t.exposeInt("version", { description: "The record's version when it went; 0 if its source is hidden." }),
      reason: t.expose("removal", { type: removalReasonType(builder), description: "Why it went." }),
      canonicalId: t.exposeID("canonicalId", {
        nullable: true,
        description: "With DUPLICATE: the record to use instead.",
      }),
      currentStatus: t.expose("currentStatus", {
        type: statusType(builder),
        nullable: true,
        description: "With LEFT_FILTER: a subsidy's or notice's status.",
      }),
    }),
  }),
);
