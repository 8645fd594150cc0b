import { afterAll, beforeAll, expect, test } from "vitest";
import { merge } from "../../src/merge/merge.ts";
import { track } from "../../src/tracking/track.ts";
import { type OpenTestDatabase, openTestDatabase } from "../support/database.ts";
import { fileWith } from "./files.ts";

let database: OpenTestDatabase;
beforeAll(async () => {
  database = await openTestDatabase();
  await database.db.query(
    "CREATE TABLE public.visit (site text, ref text, seen timestamp, fee int, state text, PRIMARY KEY (site, ref))",
  );
  await track(database.db, [{ table: "visit" }]);
});
afterAll(() => database.close());

const rowsOf = (site: string) =>
  database.db.query("SELECT ref, seen::text, fee, state FROM public.visit WHERE site = $1 ORDER BY ref", [site]);

test.each([undefined, "Asia/Tokyo"])(
  "a timestamp without a zone is stored as written, with the zone %s",
  async (timezone) => {
    const site = String(timezone);
    const file = fileWith(
      "c.csv",
      `site,ref,seen,fee\n${site},a,2028-03-04 09:30:00.000001,N/A\n${site},b,4 March 2028,5`,
    );
    await merge(database.db, "visit", file, { key: ["site", "ref"], timezone });
    expect(await rowsOf(site)).toMatchObject([
      { seen: "2028-03-04 09:30:00.000001", fee: null },
      { seen: "2028-03-04 00:00:00", fee: 5 },
    ]);
  },
);

test.each([
  ["c.csv", "No,Cost.net,Status,Notes\na,free,Live,x"],
  ["c.json", '{"all": {"visits": [{"No": "a", "Cost": {"net": "free"}, "Status": "Live", "Notes": "x"}]}}'],
])("columns of %s are picked, translated and set", async (name, content) => {
  const column = ["No=ref", "Cost.net=fee", "Status=state"];
  const options = { key: ["site", "ref"], column, set: [`site=${name}`], translate: ["fee:free=0", "state:live=open"] };
  const run = (more = {}) => merge(database.db, "visit", fileWith(name, content), { ...options, ...more });
  await run();
  expect(await rowsOf(name)).toEqual([{ ref: "a", seen: null, fee: 0, state: "open" }]);
  await expect(run({ column: [...column, "When=seen"] })).rejects.toThrow('"When". It has "No"');
  await expect(run({ set: [] })).rejects.toThrow("site is in the key");
});

test.each([
  ["day.csv", "No,Day,Time\na,2028-03-04 00:00:00,5 pm\nb,2028-03-04,\nc,,"],
  ["day.json", '[{"No":"a","Day":"2028-03-04","Time":"17:00"},{"No":"b","Day":"2028-03-04"},{"No":"c","Day":null}]'],
])("a day and its time in %s fill one column", async (name, content) => {
  const options = { key: ["site", "ref"], column: ["No=ref", "Day=seen", "Time=seen"], set: [`site=${name}`] };
  await merge(database.db, "visit", fileWith(name, content), options);
  expect((await rowsOf(name)).map(({ seen }) => seen)).toEqual(["2028-03-04 17:00:00", "2028-03-04 00:00:00", null]);
});
