/**
 * SQL for one JSON array of expressions, each of which gives JSON and never null. `pg` spends more on each column of a
 * row than `JSON.parse` does on each item, and `json_build_array` looks up every item's type for every row.
 */
export const packedSql = (...items: string[]) => `concat('[', concat_ws(',', ${items.join(", ")}), ']')`;

/** The same for all rows of a query, as one array of such arrays. A row costs `pg` more again than a column. */
export const packedRowsSql = (...items: string[]) =>
  `coalesce('[[' || string_agg(concat_ws(',', ${items.join(", ")}), '],[') || ']]', '[]')`;

/** One item that holds several texts, any of which may be null. */
export const textsSql = (...texts: string[]) =>
  `array_to_json(ARRAY[${texts.map((text) => `${text} COLLATE "C"`).join(", ")}])`;

/** A time as an item. It is spelt out only if someone reads it. */
export const millisecondsSql = (time: string) => `(date_part('epoch', ${time}) * 1000)::bigint`;
