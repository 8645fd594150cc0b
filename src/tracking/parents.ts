import type { Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import type { Table } from "./table.ts";
import { readTrackings, type TrackedColumn } from "./tracking.ts";

const readReferences = (sql: Sql, { oid }: Table) =>
  sql.query<{ numbers: number[]; names: string[]; parentOid: number; parent: string }>(
    `SELECT conkey AS numbers, confrelid AS "parentOid", confrelid::regclass::text AS parent,
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)) AS names
     FROM pg_constraint WHERE conrelid = $1 AND contype = 'f' AND conparentid = 0`,
    [oid],
  );

/** The oids of the tables that these columns refer to. */
export const parentsOf = async (sql: Sql, table: Table, links: string[]) =>
  (await readReferences(sql, table))
    .filter(({ names }) => names.some((name) => links.includes(name)))
    .map(({ parentOid }) => parentOid);

/** Checks that each column which should date a parent leads to one that has a date. */
export async function checkParents(sql: Sql, table: Table, columns: TrackedColumn[]): Promise<void> {
  const links = columns.filter((column) => column.dates_parent);
  if (!links.length) return;
  const trackings = await readTrackings(sql);
  const references = await readReferences(sql, table);
  for (const link of links) {
    const refuse = (cause: string) => invalid(`${table.sql}.${link.name} cannot date a parent: ${cause}.`);
    const followed = references.filter(({ numbers }) => numbers.includes(link.number));
    if (!followed.length) throw refuse("it is in no foreign key");
    for (const { numbers, parentOid, parent } of followed) {
      const unserved = columns.find(({ number, role }) => numbers.includes(number) && role !== "served");
      if (unserved) throw refuse(`${unserved.name} is not served`);
      const tracked = trackings.find(({ tableOid }) => tableOid === parentOid);
      if (!tracked) throw refuse(`${parent} is not tracked. Track it first, or both together`);
      if (!tracked.columns.some(({ role }) => role === "updated_at"))
        throw refuse(`${parent} has no updated_at. Track it with --dates`);
    }
  }
}
