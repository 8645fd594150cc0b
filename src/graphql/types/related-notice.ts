import type { ObjectRef } from "@pothos/core";
import { andThen } from "../../cache/items.ts";
import type { Version } from "../../history/version.ts";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE, pageSize } from "../../paging/page-size.ts";
import type { NoticeDocument } from "../../records/notice.ts";
import { type RelationKind, relationOf } from "../../records/notice-relation.ts";
import type { Builder, Types } from "../builder.ts";
import type { Context } from "../context.ts";
import { pageSizeAsked, RECORD_COST } from "../costs.ts";
import { served } from "../metering.ts";
import { findOfType } from "./record.ts";

type Notice = Version<NoticeDocument>;

interface RelatedNotice {
  noticeId: string;
  kind: RelationKind;
  notice: Notice | null;
}

const KINDS: Record<RelationKind, { description: string }> = {
  CORRECTS: { description: "This notice is a correction of the related one." },
  CORRECTED_BY: { description: "The related notice is a correction of this one." },
  CANCELS: { description: "This notice cancels the related one." },
  CANCELLED_BY: { description: "The related notice cancels this one." },
  AWARDS: { description: "This notice awards the related one, or a lot of it." },
  AWARDED_BY: { description: "The related notice awards this one, or a lot of it." },
  MODIFIES: { description: "This notice modifies the contract of the related one." },
  MODIFIED_BY: { description: "The related notice modifies the contract of this one." },
  FOLLOWS: { description: "This notice was published later. Their types tell no more." },
  FOLLOWED_BY: { description: "The related notice was published later. Their types tell no more." },
  UNKNOWN: { description: "The related notice is unknown or not served, or the two documents do not tell." },
};

const findRelated = (context: Context, { document }: Notice, noticeId: string) =>
  andThen(findOfType(context, noticeId, "Notice"), (found): RelatedNotice => {
    const notice = found as Notice | null;
    return { noticeId, notice, kind: relationOf(document, notice?.document) };
  });

/** Adds `Notice.related`. It reads other records, so it is never cached. */
export function defineRelatedNotices(builder: Builder, noticeType: ObjectRef<Types, Notice>): void {
  const kindType = builder.enumType("RelationKind", {
    description: "What a notice is to a related one. It is inferred from their `noticeType` and `publishedAt`.",
    values: KINDS,
  });
  const relatedType = builder.objectRef<RelatedNotice>("RelatedNotice").implement({
    description: "A link from one notice to another.",
    fields: (t) => ({
      noticeId: t.exposeID("noticeId", { description: "The related notice's id, as in `relatedIds`." }),
      kind: t.expose("kind", { type: kindType, description: "What this notice is to the related one." }),
      notice: t.field({
        type: noticeType,
        nullable: true,
        description: "The related notice as it stands now. Null if it is unknown or not served.",
        parts: [],
        resolve: ({ notice }, _, context) => served(context, notice),
      }),
    }),
  });
  builder.objectField(noticeType, "related", (t) =>
    t.field({
      type: [relatedType],
      description: "The notices of `relatedIds`, in that order.",
      args: {
        first: t.arg.int({ description: `How many: ${DEFAULT_PAGE_SIZE} by default, at most ${MAX_PAGE_SIZE}.` }),
      },
      feature: "search",
      listSize: pageSizeAsked,
      itemCost: RECORD_COST,
      parts: ["related_ids", "notice_type", "published_at"],
      resolve: (notice, { first }, context) => {
        const ids = (notice.document.related_ids ?? []).slice(0, pageSize(first));
        return Promise.all(ids.map((id) => findRelated(context, notice, id)));
      },
    }),
  );
}
