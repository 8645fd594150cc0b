import type { Bound } from "./order.ts";
import type { Hit } from "./segment.ts";

type Place = Pick<Hit, "id" | "key">;

/** As Postgres orders them. Keys are numbers or ASCII; ids go by their bytes. */
const follows = (a: Place, b: Place) =>
  a.key === b.key ? Buffer.compare(Buffer.from(a.id), Buffer.from(b.id)) > 0 : a.key > b.key;

const isBelow = ({ key }: Hit, [operator, bound]: Bound) => operator === ">=" && key < bound;
const isAbove = ({ key }: Hit, [operator, bound]: Bound) =>
  (operator === "<" && key >= bound) || (operator === "<=" && key > bound);

/** A search's matches in order, from the first up to some point. */
export class OrderedHits {
  readonly #hits: Hit[];
  readonly #byId: Map<string, Hit>;
  /** Nothing is known past it. Undefined when all matches are here. */
  readonly #end: Place | undefined;

  constructor(hits: Hit[], areAll: boolean) {
    this.#hits = hits;
    this.#byId = new Map(hits.map((hit) => [hit.id, hit]));
    this.#end = areAll ? undefined : hits.at(-1);
  }

  get length(): number {
    return this.#hits.length;
  }

  /** The first `limit` within the bounds. Undefined if they may reach past what is known. */
  read(bounds: Bound[], after: Place | undefined, limit: number): Hit[] | undefined {
    const start = this.#first((hit) => (!after || follows(hit, after)) && !bounds.some((bound) => isBelow(hit, bound)));
    const end = this.#first((hit) => bounds.some((bound) => isAbove(hit, bound)));
    const isKnown = !this.#end || end < this.length || start + limit <= end;
    return isKnown ? this.#hits.slice(start, Math.min(end, start + limit)) : undefined;
  }

  /** `matches` are those of the changed records that match now. */
  update(changedIds: string[], matches: Hit[]): void {
    for (const id of changedIds) {
      const old = this.#byId.get(id);
      if (old)
        this.#hits.splice(
          this.#first((hit) => !follows(old, hit)),
          1,
        );
      this.#byId.delete(id);
    }
    for (const match of matches) {
      if (this.#end && follows(match, this.#end)) continue;
      this.#hits.splice(
        this.#first((hit) => follows(hit, match)),
        0,
        match,
      );
      this.#byId.set(match.id, match);
    }
  }

  /** The index from which on a test holds. */
  #first(holds: (hit: Hit) => boolean): number {
    let [low, high] = [0, this.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (holds(this.#hits[middle] as Hit)) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
