import { describe, expect, test } from "vitest";
import { pull } from "../../src/ingest/pull.ts";
import { builtInSources } from "../../src/ingest/sources/index.ts";
import { baseUrlOf } from "../../src/ingest/sources/load.ts";
import { useCatalogue } from "./catalogue.ts";
import { SAMPLES } from "./invented.ts";
import { refuse, upstream } from "./upstream.ts";

const fresh = useCatalogue();

test("every built-in source has an invented sample", () => {
  expect(new Set(SAMPLES.map(([name]) => name))).toEqual(new Set(Object.keys(builtInSources)));
});

describe.each(SAMPLES)("invented replies of %s", (name, { replies, documents }) => {
  const [search, ...details] = replies;
  const count = Object.keys(documents).length;
  const expected = Object.fromEntries(Object.entries(documents).map(([id, fields]) => [id, { id, ...fields }]));

  test("give their documents, which the search reply alone does not change", async () => {
    const { db, id, save, records } = fresh(name);
    expect(await save(...replies)).toMatchObject({ created: count });
    expect(await save(search)).toMatchObject({ unchanged: count });
    expect(await records()).toEqual(expected);
    const versions = await db.query("SELECT FROM tidemark.version WHERE record_id LIKE $1", [`${id}:%`]);
    expect(versions).toHaveLength(count);
  });

  test("are refused by every other source", () => {
    for (const [other, source] of Object.entries(builtInSources)) {
      if (other === name) continue;
      for (const reply of replies) expect(() => source.read(reply, "the sample")).toThrow("the sample is not");
    }
  });

  test("are pulled, and write nothing the second time", async () => {
    const { db, id, source, records } = fresh(name);
    const { url } = await upstream(({ body }) =>
      body?.opportunityId ? (details.find(({ data }) => data.id === body.opportunityId) ?? refuse(404)) : search,
    );
    const pullOnce = () => pull(db, source, { source: id, baseUrl: baseUrlOf(source, url), backoffMs: 1 });
    expect((await pullOnce()).report.created).toBe(count);
    expect((await pullOnce()).report.unchanged).toBe(count);
    expect(await records()).toEqual(expected);
  });
});
