import type { InterfaceRef } from "@pothos/core";
import { canSee } from "../feed/view.ts";
import { diffVersions } from "../history/derived.ts";
import { tombstoneOf, type Version, type VersionKey } from "../history/version.ts";
import { readVersionPage } from "../history/version-page.ts";
import { builder } from "./builder.ts";
import { type CountedPage, countedConnectionType, pageArguments, type Types } from "./connection.ts";
import type { Context } from "./context.ts";
import { reads } from "./document-parts.ts";
import { loadVersion, loadVersionAsOf, served, versionsOf } from "./metering.ts";
import { unlessRendered } from "./renderings.ts";
import { TombstoneType } from "./tombstone.ts";
import { FieldChangeType } from "./values.ts";
import { recordTypeName, VersionType } from "./version.ts";

/** A record's last version, or the one asked for, if it exists and the caller may see it. */
export function findVisible(
  context: Context,
  { recordId, version }: Pick<VersionKey, "recordId"> & { version?: number },
) {
  const { versions } = context.view;
  const ifVisible = (found: Version | null) => (found && canSee(context, found) ? found : null);
  // Inside the load, so that a hidden record's size counts towards no limit.
  return context.reading.load(() => {
    const found = version === undefined ? versions.last(recordId) : versions.get({ recordId, version });
    return found instanceof Promise ? found.then(ifVisible) : ifVisible(found);
  });
}

interface RecordTypeOptions {
  name: string;
  description: string;
  idDescription: string;
  /** The fields that the record shares with its versions. */
  content?: InterfaceRef<Types, Version>;
}

/** The types of a subject's records and versions, and its look-up by id. A record is served from its last version. */
export function recordTypes({ name, description, idDescription, content }: RecordTypeOptions) {
  const shared = [builder.nodeInterfaceRef(), ...(content ? [content] : [])] as InterfaceRef<Types, Version>[];
  const noun = name.toLowerCase();

  const version = builder.objectRef<Version>(`${name}Version`);
  version.implement({ description: `A ${noun} as it stood for a time.`, interfaces: shared.concat(VersionType) });
  const versionPage = countedConnectionType<CountedPage<Version>>(
    `${name}Version`,
    version,
    `A page of a ${noun}'s versions.`,
  );

  const record = builder.objectRef<Version>(name);
  record.implement({
    description,
    interfaces: shared,
    fields: (t) => ({
      id: t.exposeID("recordId", { description: idDescription }),
      version: t.exposeInt("version", { description: "The number of its last version." }),
      createdAt: t.expose("createdAt", { type: "DateTime", description: "When its first version came into force." }),
      updatedAt: t.expose("updatedAt", { type: "DateTime", description: "When its content last changed." }),
      removal: t.field({
        type: TombstoneType,
        nullable: true,
        description: "Set while it is removed.",
        resolve: tombstoneOf,
      }),
      versions: t.field({
        type: versionPage,
        description: "Newest first, keyed by version.",
        args: pageArguments(t.arg),
        resolve: (last, args, context) =>
          context.reading.inTurn(() => readVersionPage(context.view, versionsOf(context, last), last, args)),
      }),
      atVersion: t.field({
        type: version,
        nullable: true,
        description: "One version by its number; null if there is none.",
        args: { version: t.arg.int({ required: true, description: "From 1." }) },
        resolve: (last, { version }, context) =>
          served(context, loadVersion(context, { recordId: last.recordId, version }, last)),
      }),
      asOf: t.field({
        type: version,
        nullable: true,
        description: "The version in force at that instant; null before the first.",
        args: { at: t.arg({ type: "DateTime", required: true, description: "The instant." }) },
        resolve: (last, { at }, context) => served(context, loadVersionAsOf(context, last, at)),
      }),
      diff: t.field({
        type: [FieldChangeType],
        description: "What differs between any two versions.",
        extensions: reads(),
        args: {
          from: t.arg.int({ required: true, description: "The version that gives `before`." }),
          to: t.arg.int({ required: true, description: "The version that gives `after`." }),
        },
        resolve: (last, { from, to }, context) =>
          context.reading.inTurn(() => diffVersions(versionsOf(context, last), last, from, to)),
      }),
    }),
  });

  builder.queryField(noun, (t) =>
    t.field({
      type: record,
      nullable: true,
      description: `One ${noun}. Null if it is unknown or not served. A removed one is still readable and has \`removal\` set.`,
      args: { id: t.arg.id({ required: true, description: idDescription }) },
      resolve: async (_, { id }, context, info) => {
        const last = await findVisible(context, { recordId: id });
        if (!last || recordTypeName(last.subject) !== name) return null;
        served(context, last);
        return unlessRendered(context, info, last);
      },
    }),
  );

  return { record, version };
}
