// Imitations of the services, which refuse what the real ones are known to refuse.
import { type Asked, refuse } from "./upstream.ts";

const unknownIn = (given: object, known: string) => Object.keys(given).find((name) => !known.split(" ").includes(name));

/** Rows that tie on the sort key come in another order on each page. */
export const euService =
  (rows: any[]) =>
  async ({ query, body }: Asked) => {
    if (query.apiKey !== "SEDIA" || unknownIn(query, "apiKey text pageSize pageNumber")) return refuse(400);
    const parts = ["query", "languages", "sort"].map((name) => body.get(name));
    if (parts.some((part) => part?.type !== "application/json")) return refuse(500);
    const [{ bool }, , sort] = await Promise.all(parts.map(async (part) => JSON.parse(await part.text())));
    const [page, size] = [+query.pageNumber, +query.pageSize];
    if (bool.must.some((filter: any) => !filter.terms) || size > 100 || page * size > 10_000) return refuse(400);
    const filters = bool.must.flatMap(({ terms }: any) => Object.entries(terms));
    const found = rows.filter(({ metadata }) =>
      filters.every(([name, values]: any) => values.includes(metadata[name][0])),
    );
    const keyOf = (row: any) => row.metadata[sort.field]?.[0] ?? "";
    const sorted = (page % 2 ? found : found.toReversed()).sort(
      (a, b) => +(keyOf(a) > keyOf(b)) - +(keyOf(a) < keyOf(b)),
    );
    return { totalResults: found.length, results: sorted.slice((page - 1) * size, page * size) };
  };

const BOAMP_FIELDS = `idweb id contractfolderid objet filename famille code_departement code_departement_prestation
  famille_libelle dateparution datefindiffusion datelimitereponse nomacheteur titulaire perimetre type_procedure
  soustype_procedure procedure_libelle procedure_categorise nature sousnature nature_libelle sousnature_libelle
  nature_categorise nature_categorise_libelle criteres marche_public_simplifie marche_public_simplifie_label etat
  descripteur_code dc descripteur_libelle type_marche type_marche_facette type_avis annonce_lie annonces_anterieures
  source_schema gestion donnees url_avis`.split(/\s+/);

const only = (row: object, names: string[]) =>
  Object.fromEntries(Object.entries(row).filter(([name]) => names.includes(name)));

/** `lost` are fields that the dataset no longer has. */
export const boampService =
  (rows: any[], lost: string[] = []) =>
  ({ query }: Asked) => {
    const [, first, last] = /^dateparution >= date'(.{10})' AND dateparution <= date'(.{10})'$/.exec(query.where) ?? [];
    const [offset, limit, selected] = [+query.offset, +query.limit, query.select.split(",")];
    if (!first || unknownIn(query, "where select order_by limit offset") || limit > 100 || offset + limit > 10_000) {
      return refuse(400, "InvalidRESTParameterError");
    }
    const unknown = [...selected, ...query.order_by.split(",")].find(
      (name) => !BOAMP_FIELDS.includes(name) || lost.includes(name),
    );
    if (unknown) {
      const message = `ODSQL query is malformed: Unknown field: ${unknown}. Clause(s) containing the error(s): select.`;
      return refuse(400, JSON.stringify({ error_code: "ODSQLError", message }));
    }
    const found = rows.filter(({ dateparution }) => dateparution >= first && dateparution <= last);
    return {
      total_count: found.length,
      results: found.slice(offset, offset + limit).map((row) => only(row, selected)),
    };
  };

/** Those of TED's fields that other clients are seen to ask for, and that a source could want. */
const TED_FIELDS = `publication-number notice-identifier procedure-identifier publication-date form-type notice-type
  notice-title description-proc buyer-name contract-nature classification-cpv place-of-performance
  deadline-receipt-tender-date-lot deadline-receipt-tender-time-lot deadline-receipt-request-date-lot
  deadline-receipt-request-time-lot deadline-receipt-expressions-date-lot deadline-receipt-expressions-time-lot
  estimated-value-proc estimated-value-cur-proc estimated-value-lot estimated-value-cur-lot total-value total-value-cur
  change-notice-version-identifier change-reason-code previous-notice-id-proc`.split(/\s+/);

export const tedService =
  (notices: any[], lost: string[] = []) =>
  ({ body }: Asked) => {
    const supported = TED_FIELDS.filter((name) => !lost.includes(name));
    if (body.fields.some((name: string) => !supported.includes(name))) {
      const message = `Parameter 'fields' contains unsupported value (supported values are: ${supported})`;
      return refuse(400, JSON.stringify({ message }));
    }
    const from = Number(body.iterationNextToken ?? 0);
    if (unknownIn(body, "query fields page limit scope paginationMode iterationNextToken")) return refuse(400);
    if (body.limit > 250 || body.limit * body.fields.length > 10_000) return refuse(400);
    if (body.paginationMode !== "ITERATION" && from >= 15_000) return refuse(400);
    const page = notices.slice(from, from + body.limit).map((notice) => only(notice, body.fields));
    return {
      notices: page,
      totalNoticeCount: notices.length,
      iterationNextToken: `${from + page.length}`,
      timedOut: false,
    };
  };

/** Releases are found by the start of their `date`, taken as UK time. `spoil` may change a reply's text. */
export const findATenderService =
  (releases: any[], spoil = (text: string) => text) =>
  ({ query }: Asked) => {
    const { updatedFrom, updatedTo, limit } = query;
    const isTime = (text: string) => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d$/.test(text);
    if (unknownIn(query, "updatedFrom updatedTo limit cursor stages") || +limit > 100) return refuse(400);
    if (!isTime(updatedFrom) || !isTime(updatedTo) || updatedFrom >= updatedTo) return refuse(400);
    const found = releases.filter(({ date }) => date.slice(0, 19) >= updatedFrom && date.slice(0, 19) <= updatedTo);
    const links = found.length > +limit ? { next: "?cursor=lossy" } : undefined;
    return new Response(spoil(JSON.stringify({ releases: found.reverse().slice(0, +limit), links })));
  };

/** One page of topics. `claimed` is a total that they do not add up to. */
export async function euPage(topics: unknown[], asked: Asked, claimed?: number) {
  const reply = await euService(topics)(asked);
  return claimed && "results" in reply && reply.totalResults ? { ...reply, totalResults: claimed } : reply;
}
