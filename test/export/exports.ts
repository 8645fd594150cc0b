import Papa from "papaparse";
import { seeded } from "../chaos/random.ts";

export const exportUrl = ({ url }: { url: string }, query = "") => `${url.replace(/graphql$/, "export")}?${query}`;

/** The answer to `GET /export`. `rows` are those of CSV, without their blank cells. */
export async function download(server: { url: string }, query = "", headers: Record<string, string> = {}) {
  const response = await fetch(exportUrl(server, query), { headers });
  const bytes = Buffer.from(await response.arrayBuffer());
  const text = bytes.toString();
  const [error] = response.ok ? [] : JSON.parse(text).errors;
  const isCsv = response.headers.get("content-type")!.includes("csv");
  const parsed = isCsv ? Papa.parse<object>(text, { header: true, skipEmptyLines: true }).data : [];
  const rows: any[] = parsed.map((row) => Object.fromEntries(Object.entries(row).filter(([, cell]) => cell !== "")));
  return {
    status: response.status,
    headers: response.headers,
    bytes,
    text,
    rows,
    error: error && { ...error.extensions, message: error.message },
  };
}

/** Texts that a spreadsheet, or an import, would like to change. */
const AWKWARD_TEXTS = [
  ...[
    "=1+1",
    "+32 2 123",
    "- item",
    "@user",
    "＝1",
    "'=1",
    "''-1",
    "'t Hooft",
    "'",
    "#N/A",
    "'#DIV/0!",
    "#1",
    "N/A",
    "-",
  ],
  ...["007", "12345678901234567890", "1E5", "1.5E+20", "3/4", "MAR1", "1,234", "50%", "TRUE", "null", "45000000"],
  ...["2026-03-04", "2026-03-04T17:00:00.000Z", "a\r\nb", "a\rb", "a\n\nb", "a\tb", "a\u0001\u001f\u007f\u0085b"],
  ...[
    "_x000D_",
    "_x0041\r.",
    "a\ufffe\uffffb",
    "a\ufeffb",
    'say "hi", "x"',
    "a;b",
    "a|b",
    "Portland, Oregon",
    "[1]",
    "{}",
  ],
  ...["<b>R&amp;D</b> <br>", "a  b\u00a0c", "Ünï 日本語 😀 עברית", "id"],
];

const NUMBERS = [0, 1, -5, 0.7, 1.234, -12.345, 1234.5, 0.1 + 0.2, 1e15, 2 ** 53, 1e21, 1.5e-7, 123456789012, 5e-324];
const INSTANTS = [
  ...["2045-03-04T00:00:00.000Z", "2045-03-04T23:59:59.000Z", "2045-07-01T12:34:56.789Z", "2020-02-29T23:59:59.999Z"],
  "2046-10-28T01:30:00.001Z",
];
const RARE_INSTANTS = ["0001-01-01T00:00:00.000Z", "1900-02-28T12:00:00.000Z", "9999-12-31T23:59:59.999Z"];

/** Invented documents, with every field of a subject in some of them. */
export function awkwardDocuments(subject: string, seed: number, count: number) {
  const { below, pick } = seeded(seed, subject);
  const maybe = <Value>(make: () => Value) => (below(3) ? make() : undefined);
  const some = <Value>(make: () => Value) => Array.from({ length: below(4) }, make);
  const text = () =>
    below(4) ? pick(AWKWARD_TEXTS) : `${pick(AWKWARD_TEXTS)}${pick(["", " "])}${pick(AWKWARD_TEXTS)}`;
  const long = () => `x${pick(["= ", "😀", "\r\n", " ", "'"]).repeat(pick([16_383, 32_765, 32_766, 40_000]))}x`;
  const number = () => pick(NUMBERS);
  const instant = () => pick(INSTANTS);
  const json = (depth = 0): unknown =>
    pick([
      text,
      number,
      () => !below(2),
      ...(depth > 1 ? [] : [() => some(() => json(depth + 1)), () => object(depth + 1)]),
    ])();
  const object = (depth = 0) => Object.fromEntries(some(() => [text(), json(depth)]));
  const language = () => pick(["en", "nl-be", "zh-hant", "de-1996", "en-x-own"]);
  const own = {
    subsidy: () => ({
      instrument_type: maybe(text),
      funding: {
        amount_min: maybe(number),
        amount_max: maybe(number),
        budget_total: maybe(number),
        rate_max: maybe(number),
        currency: maybe(() => "EUR"),
      },
      eligibility: { rules: some(text).map((rule, id) => ({ id: `${id}`, text: rule, value: json() })) },
    }),
    notice: () => ({
      notice_type: maybe(text),
      contract_nature: maybe(text),
      published_at: maybe(instant),
      estimated_value: maybe(() => ({ amount: number(), currency: "GBP" })),
      related_ids: some(text),
    }),
  }[subject]!;
  return Array.from({ length: count }, (_, index) => ({
    id: pick([`00${index}`, `=${index}`, `${index}, "x"`, `test:test:${index}`]),
    titles: { [language()]: text(), [language()]: text() },
    descriptions: { [language()]: maybe(below(10) ? text : long) },
    status: pick([undefined, "open", "announced", "closed", "cancelled"]),
    issuer: maybe(text),
    regions: some(text),
    topics: some(text),
    references: some(text),
    url: maybe(text),
    application_window: {
      opens_at: maybe(instant),
      closes_at: maybe(instant),
      deadlines: some(instant),
      may_have_moved: maybe(() => !below(2)),
    },
    extra: maybe(object),
    provenance: {
      first_seen_at: maybe(() => pick(RARE_INSTANTS)),
      last_checked_at: maybe(instant),
      content_hash: maybe(text),
      fields: maybe(json),
    },
    ...own(),
  }));
}
