import { stat } from "node:fs/promises";
import type { Database } from "../../db/database.ts";
import type { Sql } from "../../db/sql.ts";
import { invalid } from "../../errors.ts";
import { checkSourceId } from "../../records/normalise.ts";
import type { CatalogueSubject } from "../../records/subject.ts";
import { catalogueSubject } from "../../records/subjects.ts";
import { type ImportOptions, importListing } from "../import.ts";
import type { ImportReport } from "../listing.ts";
import type { ReplayOptions } from "../replay.ts";
import { checkListing, uncheckedListing } from "./checked-listing.ts";
import { hasColumnOptions } from "./column-options.ts";
import { placeColumns } from "./columns.ts";
import { commitListings } from "./commit-listings.ts";
import { readingOptionsIn } from "./flags.ts";
import { type DatedFile, datedFiles } from "./folder.ts";
import { isFileFormat } from "./format.ts";
import { isPlainFile, STANDARD_INPUT, unreadable } from "./input.ts";
import { loadMapping } from "./mapping.ts";
import { type FileOptions, withMappingConventions } from "./open.ts";
import { replayFiles } from "./replay-files.ts";
import {
  mergeOptions,
  type ReadingOptions,
  readKnownSource,
  saveOptions,
  stillInForce,
  withoutSavedOptions,
} from "./saved-options.ts";
import { sourceOfFormat } from "./saved-reply.ts";
import { type Spool, withSpool } from "./spool.ts";

export interface PathOptions
  extends Omit<ImportOptions, "onProgress">,
    Pick<ReplayOptions, "onListing">,
    ReadingOptions,
    Pick<FileOptions, "onWarning" | "onOtherKind"> {
  /** A file format or a built-in source. */
  format?: string;
  /** The path of a mapping module. */
  map?: string;
  /** Replays the file's commits. */
  git?: boolean;
  /** Drops the options that are saved with the source. */
  forgetOptions?: boolean;
  /** Told of the saved options that this import takes. */
  onSavedOptions?(options: ReadingOptions): void;
  /** Told how many commits were imported before. */
  onEarlierCommits?(count: number): void;
  /** `share` runs from 0 to 1, and stays 0 where the size is unknown. */
  onProgress?(share: number, records: number): void;
}

async function inspect(path: string, { git, observedAt }: PathOptions) {
  // A file with commits may be deleted by now.
  const missing = (error: unknown) => (git ? undefined : Promise.reject(unreadable({ path }, error)));
  const found = path === STANDARD_INPUT ? undefined : await stat(path).catch(missing);
  const isFolder = !!found?.isDirectory();
  if (git && (isFolder || path === STANDARD_INPUT))
    throw invalid("--git replays the commits of one file, so name a file.");
  if (observedAt && (git || isFolder)) {
    throw invalid(`Each ${git ? "commit" : "listing in a folder"} has its own time, so leave out --observed-at.`);
  }
  return { isFolder, bytes: found?.size };
}

async function readerOf(given: PathOptions) {
  const { format, map } = given;
  const fileFormat = format && isFileFormat(format) ? format : undefined;
  const builtIn = format && !fileFormat ? await sourceOfFormat(format) : undefined;
  if (builtIn && map) throw invalid(`--format ${format} has a mapping of its own, so leave out --map.`);
  if (builtIn && given.subject && given.subject !== builtIn.subject) {
    throw invalid(`--format ${format} gives the subject ${builtIn.subject}, so leave out --subject.`);
  }
  if ((builtIn || map) && hasColumnOptions(given)) {
    throw invalid(
      `${map ? "--map" : `--format ${format}`} fills the fields itself, so leave out --column, --set and --translate.`,
    );
  }
  return { format: fileFormat, builtIn, mapping: map ? await loadMapping(map) : undefined };
}

/** The given options over the source's saved ones, and the statement that saves them for the next import. */
function withSaved(given: PathOptions, saved: ReadingOptions | null | undefined, subject: CatalogueSubject) {
  const typed = readingOptionsIn(given);
  const kept = saved && !given.forgetOptions ? stillInForce(saved, typed, subject) : {};
  const withoutSaved = Object.keys(kept).length ? withoutSavedOptions(kept, typed) : undefined;
  let toTell = Object.entries(kept);
  const options = mergeOptions(kept, typed);
  // A legacy encoding takes any bytes, so a saved one would garble a later file in UTF-8 without a word.
  const toSave = hasColumnOptions(options) ? { ...options, encoding: undefined } : null;
  let savesOptions = true;
  return {
    ...options,
    areColumnsKnown: !!kept.column,
    isZoneSaved: !!kept.timezone,
    withoutSaved,
    onOwnShape(kind: "table" | "json") {
      // How this file is spelt says nothing of the source's own files.
      savesOptions = !!given.forgetOptions || hasColumnOptions(typed);
      toTell = toTell.filter(([name]) => kind === "table" && !(name in (withoutSaved ?? {})));
    },
    /** Which of them apply is known only once the file has been looked at. */
    tellSaved() {
      if (toTell.length) given.onSavedOptions?.(Object.fromEntries(toTell));
      toTell = [];
    },
    async onWritten(tx: Sql) {
      if (savesOptions && (toSave || given.forgetOptions)) await saveOptions(tx, given.source, toSave);
    },
  };
}

/** Checks all that needs no database, and gives the import of a file, or the replay of a folder or of commits. */
export async function prepareImport(
  path: string,
  given: PathOptions,
): Promise<(db: Database) => Promise<ImportReport>> {
  const { source, git, onWarning } = given;
  checkSourceId(source);
  const { isFolder, bytes } = await inspect(path, given);
  const reader = await readerOf(given);
  const { builtIn, mapping } = reader;

  return async (db) => {
    const known = await readKnownSource(db, source);
    const subject = catalogueSubject(
      given.subject ?? builtIn?.subject ?? mapping?.subject ?? known?.subject ?? "subsidy",
    );
    const { onWritten, tellSaved, ...saved } = withSaved(given, builtIn || mapping ? null : known?.options, subject);
    const graceMs = given.graceMs ?? (given.complete ? builtIn?.graceMs : undefined);
    const options = { ...given, subject: subject.name, graceMs, needsValidRecord: true, onWritten };
    let bytesRead = 0;
    const reading = { ...options, ...saved, ...reader, subject, onRead: (read: number) => (bytesRead += read) };
    // A wrong option is no fault of a listing, which a replay could pass over.
    try {
      if (hasColumnOptions(withMappingConventions(reading))) placeColumns(reading);
    } catch (error) {
      tellSaved();
      throw error;
    }

    const check = async ({ path, stored }: Pick<DatedFile, "path" | "stored">, spool: Spool) =>
      db.isEmbedded || mapping || builtIn || stored || !(await isPlainFile(path))
        ? checkListing(path, { ...reading, stored }, spool)
        : uncheckedListing(path, reading);

    if (git || isFolder) {
      const onListing: PathOptions["onListing"] = (listing, report) => {
        reading.areColumnsKnown ||= !!report;
        if (report) tellSaved();
        given.onListing?.(listing, report);
      };
      if (!git)
        return replayFiles(db, await datedFiles(path, reading), check, { ...options, onListing }).finally(tellSaved);
      const { files, earlier } = await commitListings(db, path, { source, known, onWarning });
      given.onEarlierCommits?.(earlier);
      return replayFiles(db, files, check, { ...options, onListing, isOrdered: true }).finally(tellSaved);
    }
    return withSpool(async (spool) => {
      const listing = await (await check({ path }, spool)).open(db);
      const shareOf = (records: number) => (listing.size ? records / listing.size : bytes ? bytesRead / bytes : 0);
      return importListing(db, listing, {
        ...options,
        onProgress: (records) => {
          if (records) tellSaved();
          given.onProgress?.(shareOf(records), records);
        },
      });
    }).finally(tellSaved);
  };
}
