import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pgBin } from "../test/support/cluster.ts";
import type { Bench } from "./harness/bench.ts";
import { run, sql } from "./harness/postgres.ts";

const TWINS = ["untracked", "tracked", "audited"] as const;
export type Twin = (typeof TWINS)[number];

export const CLIENTS = 4;

/** Invented votes, as an ORM would lay them out: a surrogate key, a natural key and an index on the other reference. */
const tableSql = (twin: Twin, rows: number) => `
  CREATE TABLE bench.${twin} (
    id integer PRIMARY KEY, ballot_id text NOT NULL, member_id text NOT NULL, position text NOT NULL,
    by_proxy boolean NOT NULL, seat integer NOT NULL, source_hash text NOT NULL,
    created_at timestamptz(3) NOT NULL DEFAULT now(), updated_at timestamptz(3) NOT NULL DEFAULT now(),
    UNIQUE (ballot_id, member_id));
  CREATE INDEX ON bench.${twin} (member_id);
  INSERT INTO bench.${twin} SELECT n, 'BALLOT-' || n / 577, 'MEMBER-' || n % 577, (ARRAY['for', 'against', 'abstains'])[n % 3 + 1],
    n % 7 = 0, n % 577, md5(n::text) FROM generate_series(1, ${rows}) n`;

/** The usual audit log: one entry for each row that differs, with both sides as JSON and an index to find a row's. */
const AUDIT = `
  CREATE TABLE bench.audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, table_name text NOT NULL, row_id text NOT NULL,
    operation text NOT NULL, at timestamptz NOT NULL DEFAULT now(), old_row jsonb, new_row jsonb);
  CREATE INDEX ON bench.audit (table_name, row_id);
  CREATE FUNCTION bench.audit() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog AS $$
  BEGIN
    IF to_jsonb(NEW) IS DISTINCT FROM to_jsonb(OLD) THEN
      INSERT INTO bench.audit (table_name, row_id, operation, old_row, new_row)
      VALUES (TG_TABLE_NAME, coalesce(NEW.id, OLD.id), TG_OP, to_jsonb(OLD), to_jsonb(NEW));
    END IF;
    RETURN NULL;
  END $$;
  CREATE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON bench.audited FOR EACH ROW EXECUTE FUNCTION bench.audit()`;

/** The URL of a database with three equal tables: one left alone, one tracked and one with an audit trigger. */
export async function twinTables(bench: Bench, rows: number): Promise<string> {
  const url = await bench.database();
  await sql(url, ["CREATE SCHEMA bench", ...TWINS.map((twin) => tableSql(twin, rows)), AUDIT].join(";"));
  await bench.tidemark(url, "track", "bench.tracked", "--ignore", "source_hash");
  await sql(url, "VACUUM ANALYZE");
  return url;
}

/** Has pgbench update one random row in each transaction, and gives the commits a second. */
export async function commitRate(bench: Bench, url: string, twin: Twin, rows: number): Promise<number> {
  const script = join(await bench.folder(), "update.sql");
  await writeFile(script, `\\set id random(1, ${rows})\nUPDATE bench.${twin} SET seat = seat + 1 WHERE id = :id;\n`);
  const load = [`--client=${CLIENTS}`, "--jobs=2", `--time=${bench.options.seconds}`, "--protocol=prepared"];
  const { stdout } = await run(pgBin("pgbench"), ["--no-vacuum", ...load, `--file=${script}`, url]);
  return Number(/^tps = ([\d.]+)/m.exec(stdout)?.[1]);
}

/** How many committed writes are not in the feed yet. */
export async function backlogOf(url: string): Promise<number> {
  const [row] = await sql<{ writes: string }>(
    url,
    `SELECT (SELECT count(*) FROM tidemark.waiting_note)
       + (SELECT coalesce(sum(cardinality(versions)), 0) FROM tidemark.pending) AS writes`,
  );
  return Number(row?.writes);
}
