// Random selections, as a frontend's components would write them, spelt for Tidemark and for PostGraphile.
import type { Random } from "../data/random.ts";

export type Pair = [ours: string, theirs: string];

const same = (text: string): Pair => [text, text];

export const join = (pairs: Pair[]): Pair => [
  pairs.map(([ours]) => ours).join(" "),
  pairs.map(([, theirs]) => theirs).join(" "),
];

export const within = ([ours, theirs]: Pair, [ourFields, theirFields]: Pair): Pair => [
  `${ours} { ${ourFields} }`,
  `${theirs} { ${theirFields} }`,
];

const CONTENT: Pair[] = [
  ...["status", "issuer", "regions", "topics", "url", "instrumentType", "description"].map(same),
  same("heading: title"),
  ["applicationWindow { closesAt }", "closesAt"],
  ["funding { amountMax }", "amountMax: amount"],
  ["funding { amountMin currency }", "amountMin currency"],
];

const EVENT: Pair[] = [
  ...["type", "subjectId", "version", "occurredAt", "cause"].map(same),
  ["changes { field before after }", "changes"],
  ["summary { title { en } status closesAt }", "en: title status closesAt"],
];

/** Writes the selections of one operation, and collects their fragments. */
export class Selections {
  readonly fragments: Pair[] = [];
  readonly #random: Random;
  /** Apollo and Graphcache add `__typename` throughout. */
  readonly #always: Pair[];

  constructor(random: Random) {
    this.#random = random;
    this.#always = this.sometimes(0.5, () => same("__typename"));
  }

  sometimes(chance: number, make: () => Pair): Pair[] {
    return this.#random.fraction() < chance ? [make()] : [];
  }

  /** Up to `depth` further levels hang from it. */
  record(depth: number): Pair {
    const first = this.#random.pick([1, 3, 3, 5]);
    const versions: Pair = [`versions(first: ${first})`, `versions(first: ${first}, orderBy: PRIMARY_KEY_DESC)`];
    return this.#on(
      ["Subsidy", "Call"],
      [
        ["id", "id: key"],
        ...this.#content(),
        ...this.sometimes(0.3, () => same("updatedAt")),
        ...this.sometimes(0.4, () => ["source { id }", "source: sourceBySourceId { id: rowId }"]),
        ...this.sometimes(depth ? 0.4 : 0, () => within(versions, this.items(this.#version()))),
      ],
    );
  }

  change(): Pair {
    const on = (type: string, [ours, theirs]: Pair): Pair => [`... on ${type} { ${ours} }`, theirs];
    return this.#on(same("Change"), [
      same("seq"),
      ...this.#some(EVENT, 0.6),
      ...this.sometimes(0.5, () => within(same("snapshot"), on("SubsidyVersion", this.#version()))),
      ...this.sometimes(0.3, () => within(same("record"), on("Subsidy", this.record(0)))),
    ]);
  }

  /** A connection's items, as `nodes` or as `edges`. */
  items(fields: Pair): Pair {
    if (this.#random.below(2)) return within(same("nodes"), fields);
    return within(same("edges"), join([same("cursor"), within(same("node"), fields)]));
  }

  page(types: Pair, fields: Pair, more: Pair[]): Pair {
    return this.#on(types, [this.items(fields), same("pageInfo { hasNextPage endCursor }"), ...more]);
  }

  #some(fields: Pair[], chance: number): Pair[] {
    return fields.flatMap((field) => this.sometimes(chance, () => field));
  }

  #content(): Pair[] {
    return [same("title"), ...this.#some(CONTENT, this.#random.pick([0.2, 0.5, 0.8]))];
  }

  #version(): Pair {
    return this.#on(["SubsidyVersion", "Version"], [same("version validFrom"), ...this.#content()]);
  }

  /** Sometimes moves the last of the fields into a named fragment. */
  #on([ours, theirs]: Pair, fields: Pair[]): Pair {
    const spread = this.sometimes(0.5, () => {
      const name = `Part${this.fragments.length}`;
      const moved = fields.splice(this.#random.below(fields.length));
      this.fragments.push(within([`fragment ${name} on ${ours}`, `fragment ${name} on ${theirs}`], join(moved)));
      return same(`...${name}`);
    });
    return join([...this.#always, ...fields, ...spread]);
  }
}
