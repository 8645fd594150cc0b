import { DEFAULT_PAGE_SIZE } from "../../paging/page-size.ts";
import type { Builder } from "../builder.ts";
import { type ArgumentBuilder, forwardArguments } from "../connection.ts";
import { recordFilterType } from "./record-filter.ts";

/** The arguments of a field that pages through a part of one subject. */
export const subsetArguments = (builder: Builder, arg: ArgumentBuilder) => ({
  subject: arg.string({
    required: true,
    description: "`subsidy`, `notice` or a tracked table such as `public.votes`.",
  }),
  filter: arg({ type: recordFilterType(builder), description: "Which records. Without it, those of every status." }),
  ...forwardArguments(arg),
});

/** Large pages are those of a full copy. */
export const isScan = (size: number) => size > DEFAULT_PAGE_SIZE;
