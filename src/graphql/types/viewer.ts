import { instantAt } from "../../records/time.ts";
import { perBuilder } from "../builder.ts";
import type { Context } from "../context.ts";

export const viewerType = perBuilder((builder) => {
  const viewer = builder.objectRef<Pick<Context, "caller" | "tally">>("Viewer").implement({
    description: "The caller's rights. Asking for them takes nothing from the quota.",
    fields: (t) => ({
      plan: t.string({
        description: "The name of the caller's plan.",
        parts: [],
        resolve: ({ caller }) => caller.plan,
      }),
      features: t.stringList({
        description: "Of `search`, `change_feed`, `history` and `as_of`.",
        parts: [],
        resolve: ({ caller }) => caller.features,
      }),
      quotaRemaining: t.field({
        type: "SafeInt",
        nullable: true,
        description: "The records left in this period, before this request. Null if the plan has no quota.",
        parts: [],
        resolve: ({ caller, tally }) => tally?.remaining(caller),
      }),
      quotaResetsAt: t.field({
        type: "DateTime",
        nullable: true,
        description: "When the next period starts. Null if the plan has no quota.",
        parts: [],
        resolve: ({ tally }) => tally && instantAt(tally.resetsAt),
      }),
    }),
  });

  builder.queryField("viewer", (t) =>
    t.field({
      type: viewer,
      description: "The caller's rights.",
      feature: "none",
      parts: [],
      resolve: (_root, _args, context) => context,
    }),
  );
  return viewer;
});
