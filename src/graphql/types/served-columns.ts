import { checkSubject } from "../../feed/state/read-state.ts";
import { readServedColumns, type ServedColumn } from "../../tracking/served-columns.ts";
import type { Builder } from "../builder.ts";
import { RECORD_COST } from "../costs.ts";

export function defineServedColumns(builder: Builder): void {
  const type = builder.objectRef<ServedColumn>("ServedColumn").implement({
    description: "A column that a tracked table's documents hold.",
    fields: (t) => ({
      name: t.exposeString("name", { description: "Its name in documents." }),
      type: t.exposeString("type", {
        description: "A built-in Postgres type such as `int8`, or `enum` or `other`. For an array, its elements' type.",
      }),
      isArray: t.exposeBoolean("isArray", { description: "Whether it holds arrays of `type`." }),
      keyPosition: t.exposeInt("keyPosition", { nullable: true, description: "Its place in the key, from 1." }),
    }),
  });
  builder.queryField("servedColumns", (t) =>
    t.field({
      type: [type],
      description: "The columns of a tracked table, for making a typed copy. None once it is dropped or untracked.",
      args: { subject: t.arg.string({ required: true, description: "A tracked table, such as `public.votes`." }) },
      feature: "change_feed",
      cost: RECORD_COST,
      parts: [],
      resolve(_, { subject }, context) {
        checkSubject(context, subject);
        return readServedColumns(context.readState.db, subject);
      },
    }),
  );
}
