import type { Temporal } from "temporal-polyfill";
import { z } from "zod";
import type { NoticeInput } from "../../records/notice.ts";
import { PARIS, readForm } from "./boamp-forms.ts";
import { changesBy, type NoticeType, statusOf } from "./notice-types.ts";
import { envelope, items, optionalText, rowsOf, strings } from "./reply.ts";
import { DAY_MS, defineSource, type Reader } from "./source.ts";
import { closing, END_OF_DAY, htmlToText, instantIn, textIn, unlessEmpty, wallClock } from "./values.ts";

const CAP = 10_000;
const TYPES: Record<string, NoticeType> = {
  APPEL_OFFRE: "tender",
  "PRE-INFORMATION": "planning",
  PERIODIQUE: "planning",
  QUALIFICATION: "tender",
  ATTRIBUTION: "award",
  EX_ANTE_VOLONTAIRE: "award",
  INTENTION_CONCLURE: "award",
  MODIFICATION: "modification",
  RECTIFICATIF: "correction",
  ANNULATION: "cancellation",
};
const NATURES: Record<string, string> = { TRAVAUX: "works", FOURNITURES: "supplies", SERVICES: "services" };

const v2Reply = z.object({ total_count: z.int(), results: items });
const v1Reply = z
  .object({ nhits: z.int(), records: z.array(z.object({ fields: items.element })) })
  .transform(({ nhits, records }) => ({ total_count: nhits, results: records.map(({ fields }) => fields) }));

// API v1 joins lists with commas.
const list = strings.transform((values) => values.flatMap((value) => value.match(/[^,;\s]+/g) ?? []));
const record = z.object({
  idweb: z.string(),
  objet: optionalText,
  nomacheteur: optionalText,
  dateparution: optionalText,
  datelimitereponse: optionalText,
  url_avis: optionalText,
  etat: optionalText,
  nature: optionalText,
  type_marche: list,
  code_departement: list,
  annonce_lie: list,
  annonces_anterieures_schema_v110: optionalText,
  donnees: z.unknown().optional(),
});

/** Midnight UTC stands for a bare date. */
function deadlineOf(text: string, hour = END_OF_DAY) {
  const instant = instantIn(PARIS, text, hour);
  return instant.endsWith("T00:00:00.000Z") ? instantIn(PARIS, instant.slice(0, 10), hour) : instant;
}

function rowOf(item: unknown) {
  const notice = record.parse(item);
  const form = readForm(notice.donnees);
  const listed = notice.datelimitereponse ? [deadlineOf(notice.datelimitereponse, form.hour)] : [];
  const window = closing(unlessEmpty(form.deadlines) ?? listed);
  const nature = TYPES[notice.nature ?? ""];
  // Some eForms changes are published with the state INITIAL.
  const change = TYPES[notice.etat ?? ""] ?? form.change;
  const type = change ?? nature;
  const departments = notice.code_departement.map((code) => `FR-${code.padStart(2, "0")}`);
  const document: Partial<NoticeInput> = {
    id: notice.idweb,
    titles: textIn("fr", notice.objet),
    descriptions: textIn("fr", form.description),
    status: statusOf(type ?? (window && "tender"), window),
    notice_type: type ?? notice.nature?.toLowerCase(),
    contract_nature: NATURES[notice.type_marche[0] ?? ""],
    issuer: notice.nomacheteur ? htmlToText(notice.nomacheteur) : undefined,
    regions: unlessEmpty([...departments, ...form.nutsCodes]),
    topics: unlessEmpty(form.cpvCodes),
    url: notice.url_avis ?? undefined,
    published_at: notice.dateparution ? instantIn(PARIS, notice.dateparution) : undefined,
    application_window: window,
    estimated_value: form.value,
  };
  const older = notice.annonces_anterieures_schema_v110?.match(/(?<="IDWEB":\s*")[^"]+/g) ?? [];
  const links = [...notice.annonce_lie, ...older].map((id) => ({ id, changes: changesBy(type, window) }));
  return { document, partial: true, defaults: { titles: { fr: notice.idweb } }, links };
}

async function readDays(reader: Reader, first: Temporal.PlainDate, last: Temporal.PlainDate): Promise<void> {
  const query = {
    where: `dateparution >= date'${first}' AND dateparution <= date'${last}'`,
    order_by: "dateparution,idweb",
    select: Object.keys(record.shape).join(),
  };
  async function split() {
    const middle = first.add({ days: Math.floor(first.until(last).days / 2) });
    await readDays(reader, first, middle);
    await readDays(reader, middle.add({ days: 1 }), last);
  }
  await reader.pages(({ offset }) => ({ query: { ...query, offset, limit: Math.min(100, CAP - offset) } }), {
    cap: CAP,
    split: first.equals(last) ? undefined : split,
  });
}

export const boamp = defineSource({
  subject: "notice",
  baseUrl: "https://boamp-datadila.opendatasoft.com/api/explore/v2.1/catalog/datasets/boamp/records",
  incremental: { overlapMs: 2 * DAY_MS },
  read(reply, place) {
    const schema = "records" in Object(reply) ? v1Reply : v2Reply;
    const { total_count, results } = envelope(schema, reply, place, "a BOAMP reply");
    return { rows: rowsOf(results, place, (item) => item.idweb, rowOf), total: total_count };
  },
  fetch: (reader) =>
    readDays(reader, wallClock(reader.since, PARIS).toPlainDate(), wallClock(reader.until, PARIS).toPlainDate()),
});
