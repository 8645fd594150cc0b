/**
 * A collection of things that come and go with each request. A `Set` would keep them in the tables that it outgrows,
 * and so move every finished request to V8's old generation.
 */
export class Slots<Item> {
  size = 0;
  readonly #items: (Item | undefined)[] = [];
  readonly #free: number[] = [];

  /** Gives the function that removes the item, which says whether it was still there. */
  add(item: Item): () => boolean {
    let slot = this.#free.pop() ?? this.#items.length;
    this.#items[slot] = item;
    this.size++;
    return () => {
      if (slot < 0) return false;
      this.#items[slot] = undefined;
      this.#free.push(slot);
      this.size--;
      slot = -1;
      return true;
    };
  }

  list(): Item[] {
    return this.#items.filter((item) => item !== undefined);
  }
}
