import pg from "pg";
import type { Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { type Column, columnNamed, readColumns, type Table } from "../tracking/table.ts";
import { findTracked, readLayout } from "../tracking/tracking.ts";

export interface TargetColumn extends Column {
  /** Its name in SQL, in the table `r` and in the stage `s`. */
  held: string;
  staged: string;
  /** The condition that the two differ. */
  differs: string;
  /** For any type of text, that type without its length. */
  textType: string | null;
  isIgnored: boolean;
  isInId: boolean;
}

/** A tracked table, as a merge sees it. */
export interface Target {
  table: Table;
  /** Those that a source may give. */
  columns: TargetColumn[];
  unwritable: string[];
  /** The natural key. */
  key: TargetColumn[];
  /** The expression for the id of `r`. */
  id: string;
}

/** What JavaScript's `trim` takes off. */
const SPACES = pg.escapeLiteral(
  "\t\n\v\f\r \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
);

type Comparison = Pick<TargetColumn, "held" | "staged" | "differs" | "textType">;

/** What else `readTarget` learns of a column. */
interface Spelling {
  /** The value of `r` as a document, and so an export, has it. */
  spelt: string;
  hasByteItems: boolean;
}

/** An export shows these in full, and with no spaces around them. */
const EXACT_KINDS = /^(bool|int[248]|float[48]|date|timestamp(tz)?|uuid|jsonb?)$/;

/**
 * A cell holds no empty text, spaces around a text or scale of a number, and only the hash of a large value. So one that
 * shows the stored value leaves it be.
 */
function differsFromCell(
  { kind }: Column,
  { held, staged, differs, spelt, hasByteItems }: Comparison & Spelling,
): string {
  if (kind === "numeric") return `${held} IS DISTINCT FROM ${staged}`;
  if (EXACT_KINDS.test(kind)) return differs;
  const unless = (shown: string, cell: string) => `(${differs} AND ${shown} IS DISTINCT FROM ${cell})`;
  // Postgres reads `sha256:…` as those very bytes.
  if (kind === "bytea") return unless(`convert_to(${spelt}, 'UTF8')`, staged);
  if (kind === "array") {
    const items = hasByteItems
      ? `ARRAY(SELECT CASE WHEN substr(item, 1, 7) = 'sha256:' THEN encode(item, 'escape') ELSE tidemark.spell_bytes(item) END
          FROM unnest(${staged}::bytea[]) item)`
      : staged;
    // The hash of a whole array is read as a list of one.
    return `(${differs} AND (${staged} IS NULL OR ${held} IS NULL OR to_jsonb(${items}) NOT IN (${spelt}, CASE
      WHEN jsonb_typeof(${spelt}) = 'string' THEN jsonb_build_array(${spelt}) ELSE 'null' END)))`;
  }
  const cell = /^(text|varchar|bpchar)$/.test(kind) ? `${staged}::text` : `tidemark.spell(${staged})`;
  return unless(`nullif(btrim(${spelt}, ${SPACES}) COLLATE "C", '')`, cell);
}

export async function readTarget(sql: Sql, name: string, keyNames: string[], hasCells: boolean): Promise<Target> {
  const { tracking, table } = await findTracked(sql, name);
  if (!table) throw invalid(`The table of ${tracking.subject}, or its triggers, are gone. Run tidemark track again.`);
  const { id, obstacle } = await readLayout(sql, tracking.id, table);
  if (obstacle) throw invalid(`${table.sql} gets no versions while ${obstacle}. Mend that, and run tidemark track.`);
  const comparisons = await sql.query<Comparison & Spelling & { number: number }>(
    `SELECT attnum AS number, held, staged,
       tidemark.differ_sql(format('%s::%s', held, type), format('%s::%s', staged, type), base) AS differs,
       tidemark.value_sql(format('%s::%s', held, type), base) AS spelt,
       (SELECT type FROM pg_type WHERE oid = base AND typcategory = 'S') AS "textType",
       coalesce((tidemark.base_type(element)).kind = 'bytea', false) AS "hasByteItems"
     FROM pg_attribute, format('r.%I', attname) held, format('s.c%s', attnum) staged,
       tidemark.base_type(atttypid), format_type(base, -1) type
     WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped`,
    [table.oid],
  );
  const all = (await readColumns(sql, table)).map((column) => {
    const { role, key_position } = columnNamed(table, tracking.columns, column.name);
    const comparison = comparisons.find(({ number }) => number === column.number) as (typeof comparisons)[number];
    const isWritable = !column.isGenerated && role !== "created_at" && role !== "updated_at";
    const differs = hasCells ? differsFromCell(column, comparison) : comparison.differs;
    return {
      ...column,
      ...comparison,
      differs,
      isIgnored: role === "ignored",
      isInId: key_position !== null,
      isWritable,
    };
  });
  const key = keyNames.map((keyName) => columnNamed(table, all, keyName));
  if (!key.length) throw invalid("A merge needs the columns of its natural key.");
  const unfit = key.find(({ isWritable, kind }) => !isWritable || kind === "json");
  if (unfit) throw invalid(`${unfit.name} cannot be in the natural key: it is json, or set by the database.`);
  return {
    table,
    columns: all.filter(({ isWritable }) => isWritable),
    unwritable: all.filter(({ isWritable }) => !isWritable).map((column) => column.name),
    key,
    id,
  };
}
