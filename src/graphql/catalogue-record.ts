import type { InterfaceRef } from "@pothos/core";
import type { Version } from "../history/version.ts";
import { type CatalogueDocument, type CatalogueSubjectName, sourceOf } from "../records/document.ts";
import { builder } from "./builder.ts";
import type { Types } from "./connection.ts";
import { reads } from "./document-parts.ts";
import { recordTypes } from "./record.ts";
import { findSource, SourceType } from "./source.ts";
import { ApplicationWindowType, ProvenanceType, StatusType, TextsType, textIn } from "./values.ts";
import { recordTypeName } from "./version.ts";

export const NO_FIELDS = Object.freeze({});
export const NO_ITEMS = Object.freeze([]);

interface Descriptions {
  record: string;
  issuer: string;
  topics: string;
}

/** A catalogue subject's types, with the fields that all of them share. The subject adds its own to `content`. */
export function catalogueTypes<Document extends CatalogueDocument>(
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
          extensions: reads("titles"),
          resolve: ({ document }, { language }) => textIn(document.titles, language) as string,
        }),
        description: t.string({
          nullable: true,
          description: "In the language asked for, else in one that exists.",
          args,
          extensions: reads("descriptions"),
          resolve: ({ document }, { language }) => textIn(document.descriptions, language),
        }),
        titles: t.field({
          type: TextsType,
          description: "The title by language.",
          extensions: reads("titles"),
          resolve: ({ document }) => document.titles,
        }),
        status: t.field({
          type: StatusType,
          description: "Where it stands.",
          resolve: ({ document }) => document.status,
        }),
        issuer: t.string({
          nullable: true,
          description: described.issuer,
          extensions: reads("issuer"),
          resolve: ({ document }) => document.issuer,
        }),
        regions: t.stringList({
          description: "Where it applies.",
          extensions: reads("regions"),
          resolve: ({ document }) => document.regions ?? NO_ITEMS,
        }),
        topics: t.stringList({
          description: described.topics,
          extensions: reads("topics"),
          resolve: ({ document }) => document.topics ?? NO_ITEMS,
        }),
        url: t.string({
          nullable: true,
          description: "Its page, as the source gave it. Check the scheme before you link to it.",
          extensions: reads("url"),
          resolve: ({ document }) => document.url,
        }),
        applicationWindow: t.field({
          type: ApplicationWindowType,
          description: "When one can apply.",
          extensions: reads("application_window"),
          resolve: ({ document }) => document.application_window ?? NO_FIELDS,
        }),
        provenance: t.field({
          type: ProvenanceType,
          description: "The source's bookkeeping.",
          extensions: reads("provenance"),
          resolve: ({ document }) => document.provenance ?? NO_FIELDS,
        }),
      };
    },
  });

  const types = recordTypes({
    name,
    description: described.record,
    idDescription: "`<source>:<key>`, stable for life.",
    content: content as unknown as InterfaceRef<Types, Version>,
  });
  builder.objectField(types.record, "source", (t) =>
    t.field({
      type: SourceType,
      description: "Where it comes from.",
      resolve: ({ recordId }, _, context) => findSource(context, sourceOf(subject, recordId)),
    }),
  );
  return { ...types, content: content as unknown as InterfaceRef<Types, Version<Document>> };
}
