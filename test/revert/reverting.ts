import { expect } from "vitest";
import { type RevertOptions, revertTransaction } from "../../src/revert/revert.ts";
import type { Tidemark } from "../support/tidemark.ts";

/** Ways to write, undo and compare, over these tables. */
export function reverting(t: Tidemark, tables: string[]) {
  /** Commits some SQL, and gives its transaction's id. */
  const write = (sql: string) =>
    t.db.transaction(async (tx) => {
      await tx.query(sql);
      return (await tx.query<{ id: string }>("SELECT tidemark.transaction_id() AS id"))[0]?.id as string;
    });

  /** Every row as Postgres prints it, which owes nothing to documents. */
  async function rows(): Promise<string[]> {
    const all = tables.map((table) => `SELECT $$${table} $$ || whole::text AS row FROM ${table} whole`);
    return (await t.sql(`${all.join(" UNION ALL ")} ORDER BY 1`)).map(({ row }) => row);
  }

  const revert = (id: string, options?: RevertOptions) => revertTransaction(t.db, id, options);

  return {
    write,
    rows,
    revert,
    /** Checks that a dry run writes nothing, that a revert undoes the SQL, and that it can be undone in turn. */
    async roundTrip(sql: string) {
      const before = await rows();
      const id = await write(sql);
      const after = await rows();
      expect(after).not.toEqual(before);
      const planned = await revert(id, { dryRun: true });
      expect(await rows()).toEqual(after);
      const report = await revert(id);
      expect(await rows()).toEqual(before);
      expect(planned).toEqual({ ...report, transaction: null });
      const redone = await revert(report.transaction as string);
      expect(await rows()).toEqual(after);
      await revert(redone.transaction as string);
      return report;
    },
    /** Checks that a revert is refused and writes nothing. Gives `<problem> <id>` for each record, and the message. */
    async refusal(id: string, options?: RevertOptions) {
      const before = await rows();
      const error = await revert(id, options).then(
        () => expect.unreachable("The revert went through."),
        (failure) => failure,
      );
      expect(error.code, error.stack).toBe("INVALID_PARAMETER");
      expect(await rows()).toEqual(before);
      const conflicts = error.extensions.conflicts?.map(({ problem, subjectId }: any) => `${problem} ${subjectId}`);
      return { conflicts, message: error.message as string };
    },
  };
}
