import type { InputObjectRef } from "@pothos/core";
import type { RecordFilter } from "../../records/filter.ts";
import { perBuilder, type Types } from "../builder.ts";
import { statusType } from "./values.ts";

export const recordFilterType = perBuilder(
  (builder): InputObjectRef<Types, RecordFilter> =>
    builder.inputRef<RecordFilter>("RecordFilter").implement({
      description:
        "Values within a list are alternatives; all given fields must hold. An empty list sets no condition.",
      fields: (t) => ({
        sources: t.stringList({ description: "Source ids." }),
        statuses: t.field({ type: [statusType(builder)], description: "Statuses." }),
        regions: t.stringList({ description: "Regions, spelt as in the records." }),
        topics: t.stringList({
          description: "Topics. For notices these are CPV codes, and one also matches its children.",
        }),
        instrumentTypes: t.stringList({ description: "Kinds of support, such as `grant`. For subsidies only." }),
        closesAfter: t.field({ type: "DateTime", description: "`closesAt` is at or after this." }),
        closesBefore: t.field({ type: "DateTime", description: "`closesAt` is before this." }),
        amountAtLeast: t.float({
          description:
            "A subsidy's `amountMax` (else its `amountMin`) or a notice's estimated value, in its own currency.",
        }),
      }),
    }),
);
