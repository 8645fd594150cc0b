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
