import type { FieldChange } from "../../records/diff.ts";
import type { ApplicationWindow, Provenance } from "../../records/document.ts";
import { perBuilder } from "../builder.ts";
import { pure } from "../policy.ts";

export const statusType = perBuilder((builder) =>
  builder.enumType("Status", {
    description: "Where a call or tender stands.",
    values: {
      ANNOUNCED: { value: "announced", description: "Known, and not open yet." },
      OPEN: { value: "open", description: "Takes applications." },
      CLOSED: { value: "closed", description: "Past its last deadline, or closed by its source." },
      CANCELLED: { value: "cancelled", description: "Withdrawn by its issuer." },
    } as const,
  }),
);

export const textsType = perBuilder((builder) =>
  builder.objectRef<Partial<Record<"nl" | "fr" | "en" | "de", string>>>("Texts").implement({
    description: "One text in several languages.",
    fields: (t) => ({
      nl: t.exposeString("nl", { nullable: true, description: "In Dutch." }),
      fr: t.exposeString("fr", { nullable: true, description: "In French." }),
      en: t.exposeString("en", { nullable: true, description: "In English." }),
      de: t.exposeString("de", { nullable: true, description: "In German." }),
      all: t.field({ type: "JSON", description: "Every language, by its code.", ...pure(), resolve: (texts) => texts }),
    }),
  }),
);

export const applicationWindowType = perBuilder((builder) =>
  builder.objectRef<ApplicationWindow>("ApplicationWindow").implement({
    description: "When one can apply.",
    fields: (t) => ({
      opensAt: t.expose("opens_at", { type: "DateTime", nullable: true, description: "When it opens." }),
      closesAt: t.expose("closes_at", {
        type: "DateTime",
        nullable: true,
        description: "The deadline. With several phases, the first still ahead, else the last.",
      }),
      deadlines: t.field({
        type: ["DateTime"],
        description: "The deadline of each phase, in order. Empty if there is just `closesAt`.",
        ...pure(),
        resolve: (window) => window.deadlines ?? [],
      }),
    }),
  }),
);

export const provenanceType = perBuilder((builder) =>
  builder.objectRef<Provenance>("Provenance").implement({
    description: "The source's bookkeeping. A change in it is a version, but no event.",
    fields: (t) => ({
      firstSeenAt: t.expose("first_seen_at", {
        type: "DateTime",
        nullable: true,
        description: "When the source first saw it.",
      }),
      lastCheckedAt: t.expose("last_checked_at", {
        type: "DateTime",
        nullable: true,
        description: "When the source had last checked it, as of this version.",
      }),
      contentHash: t.exposeString("content_hash", {
        nullable: true,
        description: "The source's own hash of what it read.",
      }),
      fields: t.expose("fields", { type: "JSON", nullable: true, description: "Where each field came from." }),
    }),
  }),
);

const changeSideType = perBuilder((builder) =>
  builder.enumType("ChangeSide", {
    description: "One of the two values of a change.",
    values: {
      BEFORE: { value: "before", description: "The value that it had." },
      AFTER: { value: "after", description: "The value that it got." },
    } as const,
  }),
);

export const fieldChangeType = perBuilder((builder) =>
  builder.objectRef<FieldChange>("FieldChange").implement({
    description: "One field that differs between two versions.",
    fields: (t) => ({
      field: t.exposeString("field", {
        description: "Its path in the document, such as `funding.amount_max` or `eligibility.rules[age_max]`.",
      }),
      before: t.expose("before", {
        type: "JSON",
        nullable: true,
        description: "Null if it was absent, or is `omitted`.",
      }),
      after: t.expose("after", {
        type: "JSON",
        nullable: true,
        description: "Null if it is absent now, or `omitted`.",
      }),
      omitted: t.expose("omitted", {
        type: [changeSideType(builder)],
        nullable: true,
        description:
          "The values that are null because they were too large to send; null if there are none. " +
          "A list of changes takes at most 16 MB. The versions' documents hold every value.",
      }),
    }),
  }),
);
