import type { Instant } from "../../records/time.ts";

/** What a notice has to do with those that correct or cancel it. Ids are the source's own keys. */
export interface Amendable {
  id: string;
  publishedAt: Instant | null;
  /** The notices that it corrects or cancels, held or not. */
  amends: string[];
  /** Whether it says anything of the deadline. */
  hasWindow: boolean;
}

export const byKey = new Intl.Collator("en", { numeric: true }).compare;

/** Notices of one day are numbered in order. */
export const isLater = (a: Amendable, b: Amendable) =>
  a.publishedAt === b.publishedAt ? byKey(a.id, b.id) > 0 : (a.publishedAt ?? "") > (b.publishedAt ?? "");

/** Notices, joined by which of them correct or cancel which. */
export class Amendments {
  readonly #notices: Map<string, Amendable>;
  readonly #amenders = new Map<string, Amendable[]>();

  constructor(notices: Map<string, Amendable>) {
    this.#notices = notices;
    for (const notice of notices.values()) {
      for (const id of notice.amends) this.#amenders.set(id, [...this.#amendersOf(id), notice]);
    }
  }

  /** The held notices about the same call as this one: what it amends, and all that amends only those. */
  sameCall(id: string): Amendable[] {
    return [...this.#idsOfCall(id)].flatMap((other) => this.#notices.get(other) ?? []);
  }

  /** The later notices that correct or cancel a notice's call. */
  after(notice: Amendable): Amendable[] {
    const amenders = [...this.#idsOfCall(notice.id)].flatMap((id) => this.#amendersOf(id));
    return amenders.filter((other) => isLater(other, notice));
  }

  #amendersOf(id: string): Amendable[] {
    return this.#amenders.get(id) ?? [];
  }

  #idsOfCall(first: string): Set<string> {
    // A set's iteration reaches what is added on the way.
    const call = new Set([first]);
    for (const id of call) for (const earlier of this.#notices.get(id)?.amends ?? []) call.add(earlier);
    for (const id of call) {
      // A correction of two calls at once belongs to neither alone.
      for (const later of this.#amendersOf(id)) if (later.amends.every((other) => call.has(other))) call.add(later.id);
    }
    return call;
  }
}
