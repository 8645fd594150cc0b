// Invented records. Each date is long past or centuries away, so that the day of a test run changes nothing.

const subsidy = (id: string, title: string, fields: object = {}) => ({
  id,
  titles: { en: title },
  descriptions: { en: `${title}. This subsidy is invented.` },
  issuer: "Invented Agency",
  regions: ["flanders"],
  topics: ["energy"],
  ...fields,
});

const notice = (id: string, title: string, fields: object = {}) => ({
  id,
  titles: { en: `${title} (invented)` },
  notice_type: "contract",
  published_at: "2025-01-08T09:00:00Z",
  ...fields,
});

const solar = (amount: number, staff: number) =>
  subsidy("solar", "Solar panels for schools", {
    titles: { en: "Solar panels for schools", nl: "Zonnepanelen voor scholen", fr: "Panneaux solaires des écoles" },
    instrument_type: "grant",
    url: "https://example.org/solar",
    application_window: { opens_at: "2025-01-01", closes_at: "2999-03-04T17:00:00+01:00" },
    funding: { amount_max: amount, rate_max: 0.7, currency: "EUR" },
    eligibility: { rules: [{ id: "staff", field: "company.staff", operator: "lte", value: staff, text: "Small" }] },
    provenance: { first_seen_at: "2025-01-02T08:00:00Z", fields: { funding: { page: 3 } } },
  });

const steady = [
  subsidy("heat", "Heat pumps and solar boilers", {
    titles: { en: "Heat pumps and solar boilers", de: "Wärmepumpen für Größere" },
    instrument_type: "loan",
    regions: ["brussels", "wallonia"],
    funding: { amount_min: 1234.56, budget_total: 1e21, currency: "EUR" },
  }),
  subsidy("phases", "Research in three phases", {
    topics: ["research"],
    application_window: { deadlines: ["2025-03-05T12:00:00Z", "2998-01-01T12:00:00Z", "2999-01-01T12:00:00Z"] },
  }),
  subsidy("spring", "Spring planting", {
    topics: ["nature"],
    application_window: { opens_at: "2025-02-15", closes_at: "2025-03-06T12:00:00Z" },
  }),
  subsidy("later", "Wind farms at sea", { application_window: { opens_at: "2990-01-01", closes_at: "2991-01-01" } }),
  subsidy("withdrawn", "Diesel boats", { status: "cancelled" }),
  subsidy("odd/key: é 🌊", 'Quotes " and \\ and 日本語'),
  subsidy("twin", "Solar panels for schools, again"),
  subsidy("returns", "Bicycle sheds"),
];

const tenders = (amount: number) => [
  notice("bridge", "Repair of a bridge", {
    topics: ["45221100"],
    contract_nature: "works",
    estimated_value: { amount, currency: "EUR" },
    application_window: { closes_at: "2999-06-01T10:00:00Z" },
  }),
  notice("award", "Bridge repair awarded", { notice_type: "award", status: "closed", related_ids: ["bridge"] }),
  notice("paper", "Recycled paper", { topics: ["30197630"], regions: ["brussels"] }),
];

const absent = subsidy("absent", "Listed no longer");

export const LISTINGS = {
  "agency-1.json": [solar(1000, 50), ...steady, subsidy("dropped", "Coal stoves"), absent],
  "agency-2.json": [solar(2000, 50), ...steady, subsidy("dropped", "Coal stoves"), absent],
  "agency-3.json": [solar(2000, 250), ...steady, absent],
  "agency-4.json": [solar(3000, 250), ...steady, subsidy("new", "Solar roofs for farms")],
  "agency-5.json": [solar(4000, 250), ...steady, subsidy("new", "Solar roofs for farms")],
  "hidden.json": [subsidy("a", "Hidden solar fund", { funding: { amount_max: 777 } }), subsidy("b", "Hidden too")],
  "tenders-1.json": tenders(50_000),
  "tenders-2.json": tenders(65_000),
  "overdue.json": [notice("late", "Road salt", { application_window: { closes_at: "2025-08-01T10:00:00Z" } })],
};

export const TABLES = `
  CREATE TABLE bills (
    id integer PRIMARY KEY, title text NOT NULL, budget numeric, tags text[], details jsonb, tabled_at timestamptz,
    scan bytea, source_hash text);
  CREATE TABLE signatures (bill_id integer REFERENCES bills ON DELETE CASCADE, member text, PRIMARY KEY (bill_id, member));
  CREATE TABLE notes (id integer PRIMARY KEY, code text NOT NULL UNIQUE, body text);
  CREATE TABLE drafts (id integer PRIMARY KEY, body text);
  INSERT INTO bills VALUES
    (1, 'Invented bill on bees', 12345678901234567890.10, '{bees,"é"}', '{"pages": 3}', '2025-01-02 03:04:05.678901Z', '\\x00ff', 'a'),
    (2, 'Invented bill on boats', NULL, NULL, NULL, NULL, NULL, 'b');
  INSERT INTO bills (id, title) SELECT n, 'Invented bill ' || n FROM generate_series(3, 6) n;
  INSERT INTO signatures VALUES (1, 'ada'), (1, 'bo'), (2, 'ada'), (5, 'cy');
  INSERT INTO notes VALUES (1, 'n-1', 'Private');
  INSERT INTO drafts VALUES (1, 'Tracked for a while')`;
