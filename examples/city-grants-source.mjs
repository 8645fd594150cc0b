// A source of your own, for an invented API that answers GET /api/grants?offset=0 with
// { "count": 1, "grants": [{ "ref": "G-1", "name": "Green roofs", "due": "2031-03-04T17:00:00+01:00", "max": 5000 }] }
//
//   tidemark pull examples/city-grants-source.mjs --source city --base-url http://localhost:8080

/** @typedef {{ ref: string, name: string, due?: string, max?: number }} Grant */

/** @type {import("tidemark").SourceDefinition} */
export default {
  subject: "subsidy",
  baseUrl: "https://city.example/api/grants",
  graceMs: 2 * 24 * 60 * 60 * 1000,

  fetch: (reader) => reader.pages(({ offset }) => ({ query: { offset } })),

  read(reply, place) {
    const { count, grants } = /** @type {{ count: number, grants?: Grant[] }} */ (reply);
    if (!Array.isArray(grants)) throw new Error(`${place} has no list of grants`);
    const rows = grants.map((grant) => ({
      place: `${place}, grant ${grant.ref}`,
      document: {
        id: grant.ref,
        titles: { en: grant.name },
        application_window: { closes_at: grant.due },
        funding: grant.max ? { amount_max: grant.max, currency: "EUR" } : null,
      },
    }));
    return { rows, total: count };
  },
};
