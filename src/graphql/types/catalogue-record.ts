import type { InterfaceRef } from "@pothos/core";
import type { Version } from "../../history/version.ts";
import { type CatalogueDocument, type CatalogueSubjectName, sourceOf } from "../../records/document.ts";
import { textIn } from "../../records/texts.ts";
import { type Builder, perBuilder, type Types } from "../builder.ts";
import { pure } from "../policy.ts";
import { type RecordTypes, recordTypes } from "./record.ts";
import { findSource, sourceType } from "./source.ts";
import { recordTypeName } from "./type-names.ts";
import { applicationWindowType, provenanceType, statusType, textsType } from "./values.ts";

export const NO_FIELDS = Object.freeze({});
export const NO_ITEMS = Object.freeze([]);

const windowType = perBuilder((builder) => {
  const type = applicationWindowType(builder);
  builder.objectField(type, "mayHaveMoved", (t) =>
    t.boolean({
      description: "The deadline may be out of date, as after a correction whose new date could not be read.",
      ...pure(),
      resolve: (window) => window.may_have_moved ?? false,
    }),
  );
  return type;
});

interface Descriptions {
  record: string;
  issuer: string;
  topics: string;
}

/** A catalogue subject's types, with the fields that all of them share. The subject adds its own to `content`. */
export function catalogueTypes<Document extends CatalogueDocument>(
  builder: Builder,
  subject: CatalogueSubjectName,
  described: Descriptions,
) {
  const name = recordTypeName(subject);
  const content = builder.interfaceRef<Version<CatalogueDocument>>(`${name}Content`);
  content.implement({
    description: `Shared by a ${subject} and its versions, so one fragment renders both.`,
    fields: (t) => {
      const args = { language: t.arg.string({ description: "A language code such as `nl`." }) };
      return {
        title: t.string({
          description: "In the language asked for, else in one that exists.",
          args,
          ...pure("titles"),
          resolve: ({ document }, { language }) => textIn(document.titles, language) as string,
        }),
        description: t.string({
          nullable: true,
          description: "In the language asked for, else in one that exists.",
          args,
          ...pure("descriptions"),
          resolve: ({ document }, { language }) => textIn(document.descriptions, language),
        }),
        titles: t.field({
          type: textsType(builder),
          description: "The title by language.",
          ...pure("titles"),
          resolve: ({ document }) => document.titles,
        }),
        status: t.field({
          type: statusType(builder),
          description: "Where it stands.",
          ...pure(),
          resolve: ({ document }) => document.status,
        }),
        issuer: t.string({
          nullable: true,
          description: described.issuer,
          ...pure("issuer"),
          resolve: ({ document }) => document.issuer,
        }),
        regions: t.stringList({
          description: "Where it applies.",
          ...pure("regions"),
          resolve: ({ document }) => document.regions ?? NO_ITEMS,
        }),
        topics: t.stringList({
          description: described.topics,
          ...pure("topics"),
          resolve: ({ document }) => document.topics ?? NO_ITEMS,
        }),
        url: t.string({
          nullable: true,
          description: "Its page, as the source gave it. Check the scheme before you link to it.",
          ...pure("url"),
          resolve: ({ document }) => document.url,
        }),
        references: t.stringList({
          description: "Its official identifiers, such as a call's or a procedure's number.",
          ...pure("references"),
          resolve: ({ document }) => document.references ?? NO_ITEMS,
        }),
        extra: t.field({
          type: "JSON",
          nullable: true,
          description: "An object of the operator's own fields.",
          ...pure("extra"),
          resolve: ({ document }) => document.extra,
        }),
        applicationWindow: t.field({
          type: windowType(builder),
          description: "When one can apply.",
          ...pure("application_window"),
          resolve: ({ document }) => document.application_window ?? NO_FIELDS,
        }),
        provenance: t.field({
          type: provenanceType(builder),
          description: "The source's bookkeeping.",
          ...pure("provenance"),
          resolve: ({ document }) => document.provenance ?? NO_FIELDS,
        }),
      };
    },
  });

  const types = recordTypes(builder, {
    name,
    description: described.record,
    idDescription: "`<source>:<key>`, stable for life.",
    content: content as unknown as InterfaceRef<Types, Version>,
  });
  builder.objectField(types.record, "source", (t) =>
    t.field({
      type: sourceType(builder),
      description: "Where it comes from.",
      cache: "sources",
      parts: [],
      resolve: ({ recordId }, _, context) => findSource(context, sourceOf(subject, recordId)),
    }),
  );
  return {
    ...(types as unknown as RecordTypes<Document>),
    content: content as unknown as InterfaceRef<Types, Version<Document>>,
  };
}
