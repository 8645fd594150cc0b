import { allOf, andThen, type LoadOptions, type MaybePromise } from "../cache/items.ts";
import type { Instant } from "../records/time.ts";
import type { Version, VersionKey } from "./version.ts";
import type { VersionStore, Versions } from "./version-store.ts";

const unlessLeft = (last: Version | null) => (last?.removal === "left_filter" ? null : last);

/** Reads each record from the history that one caller has of it: a tenant's own, or the one that all share. */
export class TenantVersions implements Versions {
  readonly #shared: VersionStore;
  readonly #tenantOf: (recordId: string) => string | undefined;

  constructor(shared: VersionStore, tenantOf: (recordId: string) => string | undefined) {
    this.#shared = shared;
    this.#tenantOf = tenantOf;
  }

  get(key: VersionKey) {
    return this.#storeOf(key.recordId).get(key);
  }

  getMany(keys: VersionKey[], options?: LoadOptions): MaybePromise<Version[]> {
    const stores = keys.map(({ recordId }) => this.#storeOf(recordId));
    const used = [...new Set(stores)];
    if (used.length <= 1) return (used[0] ?? this.#shared).getMany(keys, options);
    const keysIn = (store: VersionStore) => keys.filter((_, index) => stores[index] === store);
    return Promise.all(used.map((store) => store.getMany(keysIn(store), options))).then((lists) =>
      stores.map((store) => lists[used.indexOf(store)]?.shift() as Version),
    );
  }

  last(id: string) {
    return andThen(this.#storeOf(id).last(id), unlessLeft);
  }

  lastOfMany(ids: string[]) {
    return allOf(ids.map((id) => this.last(id)));
  }

  asOf(last: Version, at: Instant) {
    return this.#storeOf(last.recordId).asOf(last, at);
  }

  #storeOf(recordId: string): VersionStore {
    const tenant = this.#tenantOf(recordId);
    return tenant === undefined ? this.#shared : this.#shared.ofTenant(tenant);
  }
}
