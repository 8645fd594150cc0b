import { expect, test } from "vitest";
import { merge } from "../../src/index.ts";
import { fileWith } from "../files/files.ts";
import { startTracking } from "../tracking/tracked.ts";
import { download } from "./exports.ts";

const TABLE = `CREATE TABLE note (id int PRIMARY KEY, label text, body text NOT NULL, code varchar(9), fixed char(4), data jsonb,
    tags text[], amount numeric, ratio float8, at timestamptz, clock timestamp, day date, done bool);
  INSERT INTO note VALUES
    (1, 'first', '', '', '', 'null', '{}', 1.50, 0.30000000000000004, '2026-01-02 03:04:05.123456Z', '2026-01-02 03:04:05.123456', '2026-01-02', true),
    (2, 'second', ' padded ', E'\\t007\\n', 'a', '" a "', '{" a",""}', 1.234, 1e-7, '2026-01-02Z', '2026-01-02', NULL, false),
    (3, 'third', U&'\\00A0', '=1+1', NULL, '{"a": 1.10}', '{"a;b"}', 12345678901234567890.123, 'NaN', 'infinity', NULL, NULL, NULL),
    (4, 'fourth', E'two\\r\\nlines', '''quoted', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`;

test.each(["csv", "xlsx"])("merging a table's export as %s changes nothing", async (format) => {
  const t = await startTracking(TABLE, { table: "note", public: true });
  const rows = () => t.sql("SELECT note::text FROM note ORDER BY id");
  const before = await rows();
  const { bytes } = await download(t, `subject=public.note&format=${format}`);
  const report = await merge(t.db, "note", fileWith(`note.${format}`, bytes), { key: ["id"] });
  expect(await rows()).toEqual(before);
  expect(report).toMatchObject({ unchanged: 4 });
});

test("a row with one changed cell keeps its other values, and JSON still sets them exactly", async () => {
  const t = await startTracking(TABLE, { table: "note", public: true });
  const others = () => t.sql("SELECT (to_jsonb(note) - 'label')::text, data IS NULL AS absent FROM note ORDER BY id");
  const before = await others();
  const text = Buffer.from((await download(t, "subject=public.note")).bytes).toString();
  const edited = fileWith("note.csv", text.replace(/first|second|third|fourth/g, "changed"));
  expect(await merge(t.db, "note", edited, { key: ["id"] })).toMatchObject({ updated: 4 });
  expect(await others()).toEqual(before);

  await merge(
    t.db,
    "note",
    [
      { id: 1, code: null },
      { id: 2, body: "padded" },
    ],
    { key: ["id"] },
  );
  expect(await t.sql("SELECT body, code FROM note WHERE id < 3 ORDER BY id")).toEqual([
    { body: "", code: null },
    { body: "padded", code: "\t007\n" },
  ]);
});

async function mergeEditedExport(schema: string, key: string[], format = "csv") {
  const t = await startTracking(schema, { table: "note", public: true });
  const others = () => t.sql(`SELECT md5((to_jsonb(note) - 'label')::text) FROM note ORDER BY 1`);
  const before = await others();
  const { bytes } = await download(t, `subject=public.note&format=${format}`);
  const edited = format === "csv" ? Buffer.from(bytes).toString().replaceAll("before", "after") : bytes;
  const report = await merge(t.db, "note", fileWith(`note.${format}`, edited), { key, complete: true });
  expect(await others()).toEqual(before);
  return { t, report };
}

test("a cell keeps the spaces or the empty text of any type", async () => {
  const { report } = await mergeEditedExport(
    `CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('', ' a', 'a');
     CREATE TABLE note (id int PRIMARY KEY, label text, word citext, mood mood, name name, bits varbit, terms tsvector);
     INSERT INTO note VALUES (1, 'before', '', '', '', '', ''), (2, 'before', ' Ab ', ' a', ' a ', '01', 'a')`,
    ["id"],
  );
  expect(report).toMatchObject({ updated: 2 });
});

test("the hash that an export has for a large value does not replace the value", async () => {
  const { report } = await mergeEditedExport(
    `CREATE TABLE note (id int PRIMARY KEY, label text, body text, bytes bytea, lines text[], files bytea[]);
     INSERT INTO note SELECT 1, 'before', body, bytes, ARRAY[body], ARRAY[bytes, '\\x00']
     FROM repeat('x', 8000001) body, decode(repeat('ab', 4000001), 'hex') bytes`,
    ["id"],
  );
  expect(report).toMatchObject({ updated: 1 });
});

test.each(["csv", "xlsx"])("a key with spaces around it finds its own row in %s", async (format) => {
  const { t, report } = await mergeEditedExport(
    `CREATE TABLE note (code varchar(4), part text, n int DEFAULT 1, label text DEFAULT 'before', PRIMARY KEY (code, part, n));
     INSERT INTO note VALUES ('a', 'x'), (' a', 'x'), ('b ', '007'), (' 007', 'x '), ('=1 ', E'\\tx')`,
    ["code", "part", "n"],
    format,
  );
  expect(report).toMatchObject({ created: 0, removed: 0 });
  const byHand = fileWith("note.csv", "code,part,n,label\na  , x,1,mine\nnew ,x,1,mine\n");
  await merge(t.db, "note", byHand, { key: ["code", "part", "n"] });
  expect(await t.sql("SELECT code FROM note WHERE label = 'mine' ORDER BY code")).toEqual([
    { code: "a" },
    { code: "new" },
  ]);
});
