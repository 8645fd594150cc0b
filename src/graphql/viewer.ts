import type { Caller } from "../access/caller.ts";
import { builder } from "./builder.ts";

const ViewerType = builder.objectRef<Caller>("Viewer").implement({
  description: "The caller's rights.",
  fields: (t) => ({
    plan: t.exposeString("plan", { description: "The name of the caller's plan." }),
    features: t.exposeStringList("features", { description: "Of `search`, `change_feed`, `history` and `as_of`." }),
  }),
});

builder.queryField("viewer", (t) =>
  t.field({ type: ViewerType, description: "The caller's rights.", resolve: (_root, _args, { caller }) => caller }),
);
