import fc from "fast-check";

/** Mostly the first, so that most documents are valid. */
const seldom = (usual: fc.Arbitrary<unknown>, ...odd: unknown[]) =>
  fc.oneof({ weight: 60, arbitrary: usual }, fc.constantFrom(...odd));
const some = (fields: Record<string, fc.Arbitrary<unknown>>, ...requiredKeys: string[]) =>
  fc.record(fields, { requiredKeys, noNullPrototype: true });
const orNull = (value: fc.Arbitrary<unknown>) => fc.option(value, { freq: 8 });

const unit = fc.constantFrom(..."abB :\t\u00a0\u2000\ufeff\u0085\u200b\"\\'é\u212b\uff21🌊", "e\u0301");
const words = fc.string({ unit, maxLength: 4 });
const text = orNull(words);
const labels = orNull(fc.array(text, { maxLength: 4 }));
const number = fc.oneof(
  fc.integer(),
  fc.double({ noNaN: true, noDefaultInfinity: true }),
  fc.constantFrom(1e23, 0.1 + 0.2, 2 ** 60, Number.MAX_VALUE, Number.MIN_VALUE),
);
const amount = seldom(orNull(number), "5", true);
const currency = seldom(fc.constantFrom("EUR", " eur", "usd", "", null), "euro", "ßa", "ısk", 5);

const nested = (depth: number) => JSON.parse(`${"[".repeat(depth)}1${"]".repeat(depth)}`);
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(words, number, fc.constantFrom(null, true, false, "", [], {}, { a: null })),
    fc.array(tie("json"), { maxLength: 3 }),
    fc.dictionary(words, tie("json"), { maxKeys: 3, noNullPrototype: true }),
  ),
}));
const freeForm = seldom(json, nested(31), nested(32));

/** Long past or far ahead, so that the two writers agree on what has passed. */
const date = seldom(
  fc.constantFrom("2001-02-03", "2004-02-29", "2010-12-31", "2999-01-01", "2998-06-30"),
  "2001-02-29",
  "2001-13-01",
  "0000-12-31",
  "9999-12-31",
  "01-2-3",
);
const time = seldom(
  fc.constantFrom("T17:00", " 23:59:59", "t01:02:03.4", "T23:59:59.9999999", "T01:02:03,456"),
  "T24:00",
  "T23:59:60",
  "T17:60",
  "T17",
);
const zone = seldom(
  fc.constantFrom("Z", "z", " Z", "+01", "-0530", "+02:00", "-23:59"),
  "",
  "+24:00",
  "+01:60",
  " CET",
);
const instant = seldom(
  fc.oneof(
    date,
    fc.tuple(date, time, zone, fc.constantFrom("", " ")).map((parts) => parts.join("")),
    fc.constantFrom(null, "", " "),
  ),
  "tomorrow",
  2026,
);

const texts = fc.dictionary(
  seldom(fc.constantFrom("nl", "fr", "de-AT"), "NL", "english", "") as fc.Arbitrary<string>,
  text,
  {
    maxKeys: 2,
    noNullPrototype: true,
  },
);

const rule = some(
  {
    id: seldom(
      words.map((id) => `r${id}`),
      " ",
      null,
    ),
    field: text,
    text,
    value: freeForm,
    provenance: freeForm,
  },
  "id",
);

const shared = {
  titles: seldom(
    texts.map((more) => ({ ...more, en: " A title" })),
    {},
    { en: " " },
    null,
    "A",
  ),
  descriptions: orNull(texts),
  status: seldom(fc.constantFrom("announced", "open", "closed", "cancelled", " Open", "", null), "soon"),
  issuer: text,
  url: text,
  regions: labels,
  topics: labels,
  references: labels,
  extra: fc.oneof(
    seldom(fc.dictionary(words, freeForm, { maxKeys: 2, noNullPrototype: true }), "a", [1], 0),
    fc.constantFrom(null, "", []),
  ),
  application_window: seldom(
    some({
      opens_at: instant,
      closes_at: instant,
      deadlines: orNull(fc.array(instant, { maxLength: 3 })),
      may_have_moved: seldom(orNull(fc.boolean()), "yes"),
    }),
    null,
    [],
    { opens: "2001-01-01" },
  ),
  provenance: orNull(some({ first_seen_at: instant, content_hash: text, fields: freeForm })),
};

/** Invented documents without an id, some of them invalid, that hold only what the columns' types can. */
export const documents = {
  subsidy: some(
    {
      ...shared,
      instrument_type: text,
      funding: orNull(some({ amount_min: amount, amount_max: amount, rate_max: amount, currency })),
      eligibility: orNull(
        some({ rules: seldom(fc.array(seldom(rule, null, {}), { maxLength: 3 }), null, [{ id: "r" }, { id: "r" }]) }),
      ),
    },
    "titles",
    "application_window",
  ),
  notice: some(
    {
      ...shared,
      notice_type: text,
      contract_nature: text,
      published_at: fc.constantFrom(null, "2020-01-01T12:00:00.123+02:00"),
      estimated_value: seldom(
        some({ amount: number, currency: fc.constant(" eur") }, "amount", "currency"),
        {},
        { amount: 1 },
        { amount: null, currency: "" },
      ),
      related_ids: labels,
    },
    "titles",
    "application_window",
  ),
};

export const key = seldom(
  words.map((rest) => `k${rest.replace(/[\t\u0085]/g, "")}`),
  "",
  " ",
  "k\tk",
  "k".repeat(500),
  "k".repeat(501),
);
