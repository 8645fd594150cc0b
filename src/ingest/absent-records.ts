import { onlyRow, Parameters } from "../db/sql.ts";
import type { Visibility } from "../feed/state/read-state.ts";
import { filterSql } from "../history/filter-sql.ts";
import { lastVersionSql, type SizedVersionKey } from "../history/version.ts";
import { idCursors } from "../paging/id-cursor.ts";
import { pageSize } from "../paging/page-size.ts";
import { catalogueSubject } from "../records/subjects.ts";
import type { CatalogueArguments } from "../sync/catalogue-as-of.ts";
import { type CatalogueSubset, checkSubset } from "../sync/subset.ts";
import { isRemovableSql } from "./last-listed.ts";

/** A subject's table holds no record of a disabled source. */
const absentSql = ({ subject, filter }: CatalogueSubset, afterId: string, parameters: Parameters) =>
  `a.record_id > ${parameters.add(afterId)} AND (
    SELECT ${isRemovableSql("r.status")} AND ${filterSql({ subject, filter }, "v", parameters)}
    FROM tidemark.${subject} r, ${lastVersionSql("a.record_id")} v WHERE r.id = a.record_id)`;

const LIST = { kind: "absent", field: "absentRecords", names: "subject or filter" };

/** A page of the records that are in their grace period, in id order. */
export async function readAbsentRecords(
  visibility: Visibility,
  { subject, filter, first, after }: Omit<CatalogueArguments, "at">,
) {
  const { db } = visibility.readState;
  const size = pageSize(first);
  const subset = await checkSubset(visibility, catalogueSubject(subject).name, filter);
  const { pageOf, idAfter } = idCursors(LIST, subject, subset.filter);
  const parameters = new Parameters();
  const keys = await db.query<SizedVersionKey>(
    `SELECT a.record_id AS "recordId", v.version, v.size FROM tidemark.absence a, LATERAL ${lastVersionSql("a.record_id")} v
     WHERE ${absentSql(subset, idAfter(after), parameters)} ORDER BY a.record_id LIMIT ${parameters.add(size + 1)}`,
    parameters.values,
  );
  return {
    ...pageOf(keys, size, after),
    async totalCount() {
      const all = new Parameters();
      const text = `SELECT count(*) FROM tidemark.absence a WHERE ${absentSql(subset, "", all)}`;
      return (await onlyRow(db.query<{ count: number }>(text, all.values))).count;
    },
  };
}
