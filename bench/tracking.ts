import pg from "pg";
import { openDatabase } from "../src/db/database.ts";
import { readSettings } from "../src/settings.ts";
import { track } from "../src/tracking/track.ts";

export interface Comparison {
  name: string;
  ours: number[];
  baseline: number[];
  baselineName: string;
  unit: string;
  target: string;
}

const ROWS = 500_000;
const ROUNDS = 3;
const WRITERS = 8;
const COMMITS = 16_000;

const TWINS = ["untracked", "tracked", "audited"] as const;
type Twin = (typeof TWINS)[number];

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

/** The cost to the writer, in a database of its own. No publisher runs meanwhile. */
export async function benchTracking(databaseUrl: string, scale: number): Promise<Comparison[]> {
  const rows = Math.round(ROWS * scale);
  const commitsEach = Math.max(Math.round((COMMITS * scale) / WRITERS), 200);
  const db = await openDatabase(readSettings({ DATABASE_URL: databaseUrl }));
  const writers = Array.from({ length: WRITERS }, () => new pg.Client(databaseUrl));

  async function inRounds(write: (twin: Twin) => Promise<unknown>) {
    const times: Record<Twin, number[]> = { untracked: [], tracked: [], audited: [] };
    for (let round = 0; round < ROUNDS; round++) {
      for (const twin of [...TWINS.slice(round % 3), ...TWINS.slice(0, round % 3)]) {
        await db.query(`VACUUM ANALYZE bench.${twin}`);
        const start = performance.now();
        await write(twin);
        times[twin].push(performance.now() - start);
      }
    }
    return times;
  }

  let next = 0;
  const singleRows = (twin: Twin, count: number) =>
    Promise.all(
      writers.map(async (writer) => {
        for (let done = 0; done < count; done++) {
          await writer.query(`UPDATE bench.${twin} SET seat = seat + 1 WHERE id = $1`, [((next++ * 7919) % rows) + 1]);
        }
      }),
    );

  try {
    await Promise.all(writers.map((writer) => writer.connect()));
    await db.query(["CREATE SCHEMA bench", ...TWINS.map((twin) => tableSql(twin, rows)), AUDIT].join(";"));
    await track(db, [{ table: "bench.tracked", ignore: ["source_hash"] }]);
    const identical = await inRounds((twin) => db.query(`UPDATE bench.${twin} SET position = position, seat = seat`));
    const changed = await inRounds((twin) => db.query(`UPDATE bench.${twin} SET seat = seat + 1`));
    for (const twin of TWINS) await singleRows(twin, 20);
    const single = await inRounds((twin) => singleRows(twin, commitsEach));

    const size = `${rows.toLocaleString("en")} rows`;
    const commits = `${(commitsEach * WRITERS).toLocaleString("en")} single-row commits from ${WRITERS} writers`;
    return [
      { name: `Identical rewrite of ${size}`, times: identical, most: 1.5, againstAudit: "faster" },
      { name: `Update that changes all ${size}`, times: changed, most: 3, againstAudit: "faster" },
      { name: commits, times: single, most: 1.5, againstAudit: "none" },
    ].flatMap(({ name, times, most, againstAudit }) => {
      const row = { name, ours: times.tracked, unit: "ms" };
      return [
        { ...row, baseline: times.untracked, baselineName: "untracked twin", target: `at most ${most} times` },
        { ...row, baseline: times.audited, baselineName: "row-level audit trigger", target: againstAudit },
      ];
    });
  } finally {
    await Promise.all([...writers.map((writer) => writer.end()), db.close()]);
  }
}
