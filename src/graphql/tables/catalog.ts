import type { Sql } from "../../db/sql.ts";
import { TidemarkError } from "../../errors.ts";
import { coalesce } from "../../runtime/coalesce.ts";
import { loadTables } from "../../tables/load.ts";
import type { TableModel } from "../../tables/model.ts";
import { perBuilder } from "../builder.ts";
import { tableModelOf } from "./model.ts";

/** A failure that a newer model may not have. If it does, the caller gets the cause. */
export class Outdated extends Error {
  constructor(cause: unknown) {
    super("The model of the tables may be out of date.", { cause });
  }
}

/** For a table or a field that the schema still has. */
export function notServed(): never {
  const message = "A table in this query has just changed. Try again in a moment, with the new schema.";
  throw new Outdated(new TidemarkError("UNAVAILABLE", message));
}

const ATTEMPTS = 3;

/**
 * The model that a schema's statements are made from. It starts as the schema's own, and is read again as soon as a
 * statement finds it out of date, so a column that is no longer served is never read while the schema catches up.
 */
export class Catalog {
  #model: TableModel;
  #refresh: (() => Promise<void>) | undefined;

  constructor(model: TableModel) {
    this.#model = model;
  }

  async read<Result>(db: Sql, read: (model: TableModel) => Promise<Result>): Promise<Result> {
    for (let attempt = 1; ; attempt++) {
      const model = this.#model;
      try {
        return await read(model);
      } catch (error) {
        if (!(error instanceof Outdated)) throw error;
        if (attempt === ATTEMPTS) throw error.cause;
        this.#refresh ??= coalesce(async () => {
          this.#model = await loadTables(db);
        });
        if (model === this.#model) await this.#refresh();
      }
    }
  }
}

export const catalogOf = perBuilder((builder) => new Catalog(tableModelOf(builder)));
