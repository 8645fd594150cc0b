import pg from "pg";
import type { Random } from "../../bench/data/random.ts";

const { escapeIdentifier: quoted, escapeLiteral: literal } = pg;

/** Words that PL/pgSQL reserves, names of the triggers' own variables, and names that need quotes. */
const NAMES = [
  ..."by begin if loop while end select new old r tg_op dates layout new_id missed created_at updated_at".split(" "),
  ...["Mixed Case", 'a"b', "it's", "%s $1", "$code$", "back\\slash", "é😀"],
];

export const SHARED_TYPES = `CREATE TYPE mood AS ENUM ('calm', 'tense'); CREATE TYPE pair AS (n bigint, day date);
  CREATE DOMAIN positive AS int CHECK (VALUE > 0)`;

/** Two values of one type differ in a document exactly if they differ as text. */
const VALUES: Record<string, string[]> = {
  boolean: ["true", "false"],
  smallint: ["1", "-32768"],
  bigint: ["9007199254740993", "0"],
  numeric: ["1.0", "1.00", "NaN", "1e400"],
  float8: ["0.30000000000000004", "0.3", "-Infinity"],
  real: ["1.5", "NaN"],
  money: ["12.34", "0"],
  text: ["", "a", 'tab\t"quote" \\ é'],
  "varchar(3)": ["abc", "too long"],
  "char(3)": ["a", "abc"],
  bytea: ["\\x00ff", "\\x"],
  uuid: ["00000000-0000-0000-0000-000000000001", "ffffffff-0000-0000-0000-000000000001"],
  date: ["2019-02-01", "infinity", "0044-03-15 BC"],
  timestamp: ["2019-02-01 10:00", "-infinity"],
  timestamptz: ["2019-02-01 10:00:00.000001+01", "20000-01-01 00:00Z", "0001-01-01 00:00Z BC"],
  timetz: ["10:00+01", "24:00Z"],
  interval: ["1 day", "24 hours"],
  json: ['{"a": 1}', '"\\u0000"', "1e999999"],
  jsonb: ['{"a": [9007199254740993]}', "[]", '"x"'],
  inet: ["192.0.2.1", "2001:db8::/32"],
  varbit: ["101", ""],
  point: ["(1,2)", "(0.1,NaN)"],
  tsvector: ["a b", "c:1"],
  int4range: ["[1,5)", "empty"],
  "int[]": ["{}", "{1,NULL}", "{{1},{2}}"],
  "json[]": ['{"\\"\\\\u0000\\""}', "{1}"],
  "public.mood": ["calm", "tense", "unknown"],
  "public.mood[]": ["{calm}", "{}"],
  "public.pair": ["(1,2019-02-01)", "(,)"],
  "public.positive": ["1", "2", "0"],
};

interface Column {
  name: string;
  type: string;
  isServed: boolean;
}

/** Two invented tables, `parent` and `child`, and SQL on them. Its statements name no schema. */
export class RandomSql {
  readonly columns: Column[] = [];
  readonly #random: Random;
  readonly #isPartitioned: boolean;
  #key: string;

  constructor(random: Random) {
    this.#random = random;
    this.#isPartitioned = random.below(2) === 0;
    this.#key = random.pick(NAMES);
    for (let count = 4 + random.below(8); count > 0; count--) this.#newColumn(count > 1);
  }

  get schema(): string {
    const key = quoted(this.#key);
    const partitions = `CREATE TABLE low PARTITION OF parent FOR VALUES FROM (MINVALUE) TO (4);
      CREATE TABLE high PARTITION OF parent FOR VALUES FROM (4) TO (MAXVALUE);`;
    return `CREATE TABLE parent (${key} int PRIMARY KEY, ${this.columns.map(({ name, type }) => `${quoted(name)} ${type}`)})
        ${this.#isPartitioned ? `PARTITION BY RANGE (${key}); ${partitions}` : ";"}
      CREATE TABLE child (parent int REFERENCES parent ON UPDATE CASCADE ON DELETE CASCADE, tag text, id serial, n int,
        PRIMARY KEY (parent, tag));
      CREATE FUNCTION settle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF TG_OP = 'DELETE' THEN INSERT INTO child SELECT OLD.parent, OLD.tag, OLD.id, 0 WHERE OLD.n = 3 AND pg_trigger_depth() = 1;
        ELSE UPDATE child SET n = 1 WHERE n > 4; END IF;
        RETURN NULL; END $$;
      CREATE TRIGGER settle AFTER UPDATE OR DELETE ON child FOR EACH ROW EXECUTE FUNCTION settle()`;
  }

  /** A query for each row's id, without its schema, and the text of what it serves. */
  get contents(): string {
    const served = this.columns.filter(({ isServed }) => isServed).map(({ name }) => quoted(name));
    return `SELECT 'parent:' || ${quoted(this.#key)} AS id, ROW(${served})::text AS content FROM parent
      UNION ALL SELECT format('child:["%s","%s"]', parent, tag), ROW(id, n)::text FROM child`;
  }

  write(): string {
    const { pick, below } = this.#random;
    const key = quoted(this.#key);
    const column = pick(this.columns);
    const [name, id] = [quoted(column.name), below(8)];
    const row = () => `(${below(8)}, ${this.columns.map((each) => this.#value(each))})`;
    const rarely = (statement: string) => (below(3) ? "SELECT * FROM parent ORDER BY 1" : statement);
    return pick([
      () => `INSERT INTO parent VALUES ${row()}, ${row()} ON CONFLICT DO NOTHING RETURNING *`,
      () =>
        `INSERT INTO parent VALUES ${row()} ON CONFLICT (${key}) DO UPDATE SET ${name} = excluded.${name} RETURNING *`,
      () => `INSERT INTO parent VALUES ${row()}`,
      () => `UPDATE parent SET ${name} = ${this.#value(column)} WHERE ${key} >= ${id}`,
      () => `UPDATE parent SET ${name} = ${name}`,
      () => `UPDATE parent SET ${key} = ${below(8)} WHERE ${key} = ${id} RETURNING *`,
      () => `DELETE FROM parent WHERE ${key} = ${id} RETURNING *`,
      () => `WITH gone AS (DELETE FROM parent WHERE ${key} = ${id} RETURNING *) INSERT INTO parent SELECT * FROM gone`,
      () => `MERGE INTO parent USING (VALUES (${id}), (${id + 1})) given (k) ON k = parent.${key}
        WHEN MATCHED AND k % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET ${name} = ${this.#value(column)}
        WHEN NOT MATCHED THEN INSERT (${key}) VALUES (k)`,
      () =>
        `INSERT INTO child (parent, tag, n) SELECT ${key}, 't${below(3)}', ${below(5)} FROM parent ORDER BY 1 ON CONFLICT DO NOTHING`,
      () => `INSERT INTO child (parent, tag) VALUES (${id}, 'u${below(9)}'); SELECT lastval()`,
      () => "UPDATE child SET n = n + 2",
      () => `DELETE FROM child WHERE parent >= ${id}`,
      () => `SAVEPOINT s; DELETE FROM parent WHERE ${key} < ${id}; ROLLBACK TO s`,
      () => `SAVEPOINT s; UPDATE parent SET ${name} = ${this.#value(column)}; RELEASE s`,
      () => rarely(`TRUNCATE ${pick(["child", "parent CASCADE", ...(this.#isPartitioned ? ["low CASCADE"] : [])])}`),
    ])();
  }

  migration(): string {
    const { pick } = this.#random;
    const column = pick(this.columns);
    const name = quoted(column.name);
    const alter = "ALTER TABLE parent";
    return pick([
      () => {
        const added = this.#newColumn(false);
        return `${alter} ADD ${quoted(added.name)} ${added.type}`;
      },
      () => {
        if (this.columns.length === 1) return "ANALYZE parent";
        this.columns.splice(this.columns.indexOf(column), 1);
        return `${alter} DROP ${name}`;
      },
      () => {
        column.name = this.#freeName();
        return `${alter} RENAME ${name} TO ${quoted(column.name)}`;
      },
      () => {
        const key = quoted(this.#key);
        this.#key = this.#freeName();
        return `${alter} RENAME ${key} TO ${quoted(this.#key)}`;
      },
      () => {
        column.type = pick(Object.keys(VALUES));
        return `${alter} ALTER ${name} TYPE ${column.type} USING ${literal(VALUES[column.type]?.[0] as string)}::${column.type}`;
      },
      () => "CLUSTER child USING child_pkey",
      () => "GRANT SELECT ON parent TO PUBLIC",
    ])();
  }

  #freeName(): string {
    const taken = [this.#key, ...this.columns.map(({ name }) => name)];
    return this.#random.pick(NAMES.filter((name) => !taken.includes(name)));
  }

  #newColumn(isServed: boolean): Column {
    const column = { name: this.#freeName(), type: this.#random.pick(Object.keys(VALUES)), isServed };
    this.columns.push(column);
    return column;
  }

  #value({ type }: Column): string {
    return this.#random.below(5) ? literal(this.#random.pick(VALUES[type] as string[])) : "NULL";
  }
}
