import { hash } from "node:crypto";

export type Random = ReturnType<typeof seeded>;

/** A stream of choices for one actor, so that its own do not depend on the timing of the others. */
export function seeded(seed: number, actor: string) {
  let draws = 0;
  const below = (limit: number) => hash("sha1", `${seed} ${actor} ${draws++}`, "buffer").readUInt32BE() % limit;
  return { below, pick: <Item>(items: readonly Item[]) => items[below(items.length)] as Item };
}
