import type { Money, NoticeDocument } from "../records/notice.ts";
import { builder } from "./builder.ts";
import { catalogueTypes, NO_ITEMS } from "./catalogue-record.ts";
import { reads } from "./document-parts.ts";

const MoneyType = builder.objectRef<Money>("Money").implement({
  description: "An amount in a currency.",
  fields: (t) => ({
    amount: t.exposeFloat("amount", { description: "In whole units, such as euros." }),
    currency: t.exposeString("currency", { description: "An ISO 4217 code." }),
  }),
});

export const noticeTypes = catalogueTypes<NoticeDocument>("notice", {
  record: "A public procurement notice.",
  issuer: "The buyer.",
  topics: "CPV codes.",
});

builder.interfaceFields(noticeTypes.content, (t) => ({
  noticeType: t.string({
    nullable: true,
    description: "What it announces, such as a tender or an award.",
    extensions: reads("notice_type"),
    resolve: ({ document }) => document.notice_type,
  }),
  contractNature: t.string({
    nullable: true,
    description: "Works, supplies or services.",
    extensions: reads("contract_nature"),
    resolve: ({ document }) => document.contract_nature,
  }),
  publishedAt: t.field({
    type: "DateTime",
    nullable: true,
    description: "When its source published it.",
    extensions: reads("published_at"),
    resolve: ({ document }) => document.published_at,
  }),
  estimatedValue: t.field({
    type: MoneyType,
    nullable: true,
    description: "What the buyer expects the contract to be worth.",
    extensions: reads("estimated_value"),
    resolve: ({ document }) => document.estimated_value,
  }),
  relatedIds: t.idList({
    description: "Notices that this one corrects, cancels or awards.",
    extensions: reads("related_ids"),
    resolve: ({ document }) => document.related_ids ?? NO_ITEMS,
  }),
}));
