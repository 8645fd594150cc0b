// What the resolvers of `extend` can call.
import { createContextCache } from "@pothos/core";
import type { Context } from "../graphql/context.ts";
import { findRecord as findOfType } from "../graphql/types/record.ts";
import type { Version } from "../history/version.ts";
import type { JsonObject } from "../records/document.ts";
import type { NoticeDocument } from "../records/notice.ts";
import type { SubsidyDocument } from "../records/subsidy.ts";

interface Documents {
  Subsidy: SubsidyDocument;
  Notice: NoticeDocument;
  Row: JsonObject;
}

/**
 * A record, to return from a field of that type. Null if it is unknown, of another type or hidden from the caller; a
 * removed one has `removal` set. Calls made together are one statement, and each record counts towards the quota.
 */
export const findRecord = async <Type extends keyof Documents>(context: Context, type: Type, id: string) =>
  (await findOfType(context, id, type)) as Version<Documents[Type]> | null;

/** Makes a value, such as a DataLoader, once for each request and for each event of a subscription. */
export const perRequest: <Value>(create: (context: Context) => Value) => (context: Context) => Value =
  createContextCache;
