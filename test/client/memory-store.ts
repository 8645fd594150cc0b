import type { MirrorStore } from "../../src/client/index.ts";

/** `beforeWrite` runs ahead of every write, and may throw as a crash would. */
export function memoryStore(beforeWrite: () => unknown = () => {}) {
  const records = new Map<string, any>();
  const store = {
    records,
    cursor: null as string | null,
    async upsert(page) {
      await beforeWrite();
      for (const { id, document } of page) records.set(id, document);
    },
    async delete(ids) {
      await beforeWrite();
      for (const id of ids) records.delete(id);
    },
    list: () => [...records].map(([id, document]) => ({ id, document })),
    loadCursor: () => store.cursor,
    async saveCursor(cursor) {
      await beforeWrite();
      store.cursor = cursor;
    },
  } satisfies MirrorStore & Record<string, unknown>;
  return store;
}
