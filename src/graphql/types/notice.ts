import type { Money, NoticeDocument } from "../../records/notice.ts";
import { perBuilder } from "../builder.ts";
import { pure } from "../policy.ts";
import { catalogueTypes, NO_ITEMS } from "./catalogue-record.ts";
import { defineRelatedNotices } from "./related-notice.ts";

const moneyType = perBuilder((builder) =>
  builder.objectRef<Money>("Money").implement({
    description: "An amount in a currency.",
    fields: (t) => ({
      amount: t.exposeFloat("amount", { description: "In whole units, such as euros." }),
      currency: t.exposeString("currency", { description: "An ISO 4217 code." }),
    }),
  }),
);

export const noticeTypes = perBuilder((builder) => {
  const types = catalogueTypes<NoticeDocument>(builder, "notice", {
    record: "A public procurement notice.",
    issuer: "The buyer.",
    topics: "CPV codes.",
  });

  builder.interfaceFields(types.content, (t) => ({
    noticeType: t.string({
      nullable: true,
      description: "What it announces, such as a tender or an award.",
      ...pure("notice_type"),
      resolve: ({ document }) => document.notice_type,
    }),
    contractNature: t.string({
      nullable: true,
      description: "Works, supplies or services.",
      ...pure("contract_nature"),
      resolve: ({ document }) => document.contract_nature,
    }),
    publishedAt: t.field({
      type: "DateTime",
      nullable: true,
      description: "When its source published it.",
      ...pure("published_at"),
      resolve: ({ document }) => document.published_at,
    }),
    estimatedValue: t.field({
      type: moneyType(builder),
      nullable: true,
      description: "What the buyer expects the contract to be worth.",
      ...pure("estimated_value"),
      resolve: ({ document }) => document.estimated_value,
    }),
    relatedIds: t.idList({
      description: "Notices that this one follows, or that follow it.",
      ...pure("related_ids"),
      resolve: ({ document }) => document.related_ids ?? NO_ITEMS,
    }),
  }));
  defineRelatedNotices(builder, types.record);
  return types;
});
