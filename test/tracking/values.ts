const deep = `${"[".repeat(3000)}${"]".repeat(3000)}`;

/** Invented values of many types, and how a document spells each. */
export const VALUES: [type: string, literal: string, spelled: unknown][] = [
  ["bigint", "9007199254740993", "9007199254740993"],
  ["numeric", "0.10000000000000000000001", "0.10000000000000000000001"],
  ["numeric", "NaN", "NaN"],
  ["numeric", "1e400", `1${"0".repeat(400)}`],
  ["big", "9007199254740993", "9007199254740993"],
  ["big[]", "{9007199254740993,NULL}", ["9007199254740993", null]],
  ["numeric[]", "{{1.50},{2}}", [["1.50"], ["2"]]],
  ["text[]", '{a,"b c"}', ["a", "b c"]],
  ["int[]", "{}", []],
  ["float8", "0.30000000000000004", 0.30000000000000004],
  ["float8", "-Infinity", "-Infinity"],
  ["mood", "calm", "calm"],
  ["mood[]", "{calm}", ["calm"]],
  ["bytea", "\\x00ff", "\\x00ff"],
  ["date", "2026-02-01", "2026-02-01"],
  ["timestamp", "2026-02-01 10:00", "2026-02-01T10:00:00.000Z"],
  ["timestamptz", "2026-02-01 10:00:00.000001+01", "2026-02-01T09:00:00.000001Z"],
  ["timestamptz", "infinity", "infinity"],
  ["timestamptz[]", '{"2026-02-01 10:00+01"}', ["2026-02-01T09:00:00.000Z"]],
  ["interval", "1 day 2 hours", "P1DT2H"],
  ["tstzrange", "[2026-02-01 10:00+01,)", '["2026-02-01 09:00:00+00",)'],
  ["pair", "(9007199254740993,2026-02-01)", "(9007199254740993,2026-02-01)"],
  ["point", "(1,2)", "(1,2)"],
  [
    "jsonb",
    '{"a": [9007199254740993, 0.1, 1e400], "b": null}',
    { a: ["9007199254740993", 0.1, `1${"0".repeat(400)}`], b: null },
  ],
  ["jsonb", "[0.12345678901234567891, 0.30000000000000004]", ["0.12345678901234567891", 0.30000000000000004]],
  ["jsonb", deep, deep],
  ["json", '{"b": 1,  "a": 2}', { a: 2, b: 1 }],
  ["json", '"\\u0000"', '"\\u0000"'],
  ["json", '"\\ud800"', '"\\ud800"'],
  ["json", "1e999999", "1e999999"],
  ["json[]", '{"{\\"a\\": 1e-400}"}', [{ a: `0.${"0".repeat(399)}1` }]],
];

export const OWN_TYPES =
  "CREATE DOMAIN big AS bigint; CREATE TYPE mood AS ENUM ('calm'); CREATE TYPE pair AS (n bigint, day date);";
