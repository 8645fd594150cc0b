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
        ids: t.idList({ description: "Record ids." }),
        sources: t.stringList({ description: "Source ids." }),
        statuses: t.field({ type: [statusType(builder)], description: "Statuses." }),
        regions: t.stringList({
          description:
            "Regions. A NUTS code also matches its parts and their other codes: `FR1` holds `FR108` and `FR-95`.",
        }),
        topics: t.stringList({
          description: "Topics. For notices these are CPV codes, and one also matches its children.",
        }),
        instrumentTypes: t.stringList({ description: "Kinds of support, such as `grant`. For subsidies only." }),
        issuers: t.stringList({ description: "Issuers, spelt as in the records." }),
        contractNatures: t.stringList({ description: "Such as `works`. For notices only." }),
        noticeTypes: t.stringList({ description: "As in `noticeType`. For notices only." }),
        closesAfter: t.field({ type: "DateTime", description: "`closesAt` is at or after this." }),
        closesBefore: t.field({ type: "DateTime", description: "`closesAt` is before this." }),
        closesWithin: t.string({
          description: "`closesAt` is between now and this much later, such as `30d` or `12h`. Not for `sync`.",
        }),
        amountAtLeast: t.float({
          description:
            "A subsidy's `amountMax` (else its `amountMin`) or a notice's estimated value, in its own currency.",
        }),
        amountAtMost: t.float({ description: "Tests the same amount as `amountAtLeast`." }),
        currency: t.string({ description: "The currency of that amount, such as `EUR`." }),
        includeUnspecified: t.boolean({
          description: "Lets a record that names no region, amount or currency pass the conditions on those.",
        }),
      }),
    }),
);
