import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { HeldRecord, MirrorStore } from "../client/index.ts";
import { ignoring, invalid } from "../errors.ts";
import { Draft } from "./draft.ts";
import { linesOf, replaceText, statIfAny } from "./files.ts";
import { fromLine, idOfLine, toLine } from "./lines.ts";
import { lock } from "./lock.ts";
import {
  type Copy,
  checkSameSelection,
  checkSameServer,
  identify,
  type Origin,
  readState,
  type State,
  selectionOf,
} from "./state.ts";

const LINES_PER_WRITE = 1000;

/**
 * A copy in a JSON Lines file, with its state in the folder `<file>.tidemark`. A pass is written to a draft that then
 * replaces the file, so the file is always the catalogue at one instant.
 */
export class JsonLinesStore implements MirrorStore {
  readonly #path: string;
  readonly #origin: Origin;
  #unlock?: () => Promise<void>;
  #copy?: Copy;
  /** Where the copy came from, which may be an earlier address of the same server. */
  #copiedFrom?: string;
  #draft?: Draft;
  #progress?: State["draft"];
  /** Ids whose line in the file does not go into the draft. */
  readonly #outdated = new Set<string>();

  constructor(path: string, origin: Origin) {
    this.#path = path;
    this.#origin = origin;
  }

  get name(): string {
    return this.#path;
  }

  /** How to have the next run copy everything again. */
  get repair(): string {
    return `Delete ${this.#path} to copy afresh.`;
  }

  #beside = (name: "" | "state.json" | "draft") => join(`${this.#path}.tidemark`, name);

  #foreign = () =>
    invalid(`${this.#path} is not a copy as tidemark mirror left it. Name another file, or delete it to copy afresh.`);

  /** The file, unless there is nothing in it to lose. Refuses one that is none of these copies. */
  async #recognise(copies: Copy[]) {
    const stats = await statIfAny(this.#path);
    if (!stats) return undefined;
    const copy = stats.isFile() ? await identify(this.#path, stats, copies) : undefined;
    if (!copy && (stats.size > 0 || !stats.isFile())) throw this.#foreign();
    return copy;
  }

  async open() {
    if (/(^|\/)$/.test(this.#path)) throw invalid("The copy needs a file name, such as subsidies.jsonl.");
    // Checked first, to leave no folder beside someone else's file.
    if (!(await statIfAny(this.#beside("")))) await this.#recognise([]);
    await mkdir(this.#beside(""))
      .catch(ignoring("EEXIST"))
      .catch(({ code }) => {
        throw invalid(`Cannot write ${this.#path} (${code}). Check that its folder exists and is writable.`);
      });
    this.#unlock = await lock(this.#beside(""));
    if (!this.#unlock) throw invalid(`Another tidemark mirror is writing ${this.#path}. Let it finish, or stop it.`);
    const state = await readState(this.#beside("state.json"));
    this.#copy = await this.#recognise(state?.copies ?? []);
    if (!state) return;
    if (this.#copy) {
      checkSameSelection(this.#path, state, this.#origin);
      this.#copiedFrom = state.url;
    } else if (state.draft && selectionOf(state) === selectionOf(this.#origin)) {
      this.#draft = await Draft.resume(this.#beside("draft"), state.draft);
      this.#progress = this.#draft && state.draft;
    }
  }

  async close() {
    await this.#draft?.close();
    await this.#unlock?.();
  }

  async #openDraft() {
    this.#draft ??= await Draft.start(this.#beside("draft"), (await statIfAny(this.#path))?.mode);
    return this.#draft;
  }

  async upsert(records: HeldRecord[]) {
    this.delete(records.map(({ id }) => id));
    await (await this.#openDraft()).append(records.map((record) => toLine(this.#origin.subject, record)));
  }

  delete(ids: string[]) {
    if (this.#copy) for (const id of ids) this.#outdated.add(id);
  }

  async *list() {
    if (this.#copy) for await (const line of linesOf(this.#path)) yield fromLine(this.#origin.subject, line);
  }

  loadCursor = () => (this.#copy ?? this.#progress)?.cursor;

  async saveCursor(cursor: string | null, endOfPass: boolean) {
    if (cursor === null) return this.#forget();
    if (endOfPass) return this.#commit(cursor);
    // Only a first copy is long enough to be worth resuming.
    if (this.#copy) return;
    this.#progress = { ...(await this.#openDraft()).contents, cursor };
    await this.#saveState();
  }

  #saveState(...older: (Copy | undefined)[]) {
    const copies = [this.#copy, ...older].filter((copy) => copy !== undefined);
    const state: State = { ...this.#origin, copies, draft: this.#progress };
    return replaceText(this.#beside("state.json"), JSON.stringify(state, null, 2));
  }

  async #forget() {
    checkSameServer(this.#path, this.#copiedFrom, this.#origin.url);
    await this.#draft?.close();
    await rm(this.#beside("draft"), { force: true });
    this.#draft = this.#progress = undefined;
    this.#outdated.clear();
    this.#copy &&= { ...this.#copy, cursor: null };
    await this.#saveState();
  }

  async #commit(cursor: string) {
    const old = await this.#recognise(this.#copy ? [this.#copy] : []);
    if (this.#copy && !old) throw invalid(`${this.#path} was emptied or removed meanwhile. Run again to copy afresh.`);
    this.#copiedFrom = this.#origin.url;
    if (old && this.#outdated.size === 0) {
      this.#copy = { ...old, cursor };
      return this.#saveState();
    }
    const draft = await this.#openDraft();
    if (old) await this.#carryOver(draft);
    this.#copy = { ...draft.contents, mtimeMs: await draft.finish(), cursor };
    await this.#saveState(old);
    await rename(this.#beside("draft"), this.#path);
    this.#draft = this.#progress = undefined;
    this.#outdated.clear();
  }

  async #carryOver(draft: Draft) {
    const kept: string[] = [];
    for await (const line of linesOf(this.#path)) {
      if (!this.#outdated.has(idOfLine(line))) kept.push(line);
      if (kept.length === LINES_PER_WRITE) await draft.append(kept.splice(0));
    }
    await draft.append(kept);
  }
}
