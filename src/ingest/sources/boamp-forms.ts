import { messageOf } from "../../errors.ts";
import { isJsonObject } from "../../records/document.ts";
import type { Money } from "../../records/notice.ts";
import type { Instant } from "../../records/time.ts";
import { hourIn, PARIS } from "./french-dates.ts";
import { END_OF_DAY, eformsDeadline, instantIn, totalOf } from "./values.ts";

/** What the form in a notice's `donnees` adds to the record's own fields. */
export interface Form {
  description?: string;
  cpvCodes: string[];
  nutsCodes: string[];
  value?: Money;
  deadlines: Instant[];
  /** The hour of a deadline that the record gives as a bare date. */
  hour?: string;
  /** Whether the record's own deadline is Paris time labelled as UTC. */
  isNational?: boolean;
  change?: "correction" | "cancellation";
  /** What a correction says in words, one text for each thing that it corrects. */
  corrections: string[];
  /** The notices that it corrects or cancels. */
  amends: string[];
  /** The buyer's own number for the procedure. */
  references: string[];
}

/** The nodes at a path in XML turned to JSON, where any step may be one node or a list. `*` is any child. */
function nodes(node: unknown, ...path: string[]): unknown[] {
  const [step, ...rest] = path;
  if (Array.isArray(node)) return node.flatMap((item) => nodes(item, ...path));
  if (step === undefined) return node == null ? [] : [node];
  return isJsonObject(node) ? nodes(step === "*" ? Object.values(node) : node[step], ...rest) : [];
}

const texts = (node: unknown, ...path: string[]) =>
  nodes(node, ...path)
    .map((found) => (isJsonObject(found) ? found["#text"] : found))
    .filter((text): text is string => typeof text === "string" && text.trim() !== "");

const codes = (pattern: RegExp, prose: string[]) => prose.flatMap((text) => text.match(pattern) ?? []);

function estimateOf(projects: unknown[]): Money | undefined {
  const path = ["cac:RequestedTenderTotal", "cbc:EstimatedOverallContractAmount"];
  const amounts = projects.map((project) => texts(project, ...path)[0]);
  return totalOf(amounts, texts(projects, ...path, "@currencyID"));
}

function eforms(notice: unknown): Form {
  const lots = nodes(notice, "cac:ProcurementProjectLot");
  const whole = nodes(notice, "cac:ProcurementProject");
  const parts = nodes(lots, "cac:ProcurementProject");
  const projects = [whole, parts];
  const periods = ["cac:ParticipationRequestReceptionPeriod", "cac:TenderSubmissionDeadlinePeriod"];
  const changes = nodes(notice, "ext:UBLExtensions", "*", "*", "efext:EformsExtension", "efac:Changes");
  const cancels = texts(changes, "efac:ChangeReason", "cbc:ReasonCode").includes("cancel");
  return {
    description: texts(whole, "cbc:Description")[0],
    cpvCodes: codes(/^\d{8}/g, texts(projects, "*", "cbc:ItemClassificationCode")),
    nutsCodes: texts(projects, "cac:RealizedLocation", "cac:Address", "cbc:CountrySubentityCode"),
    value: estimateOf(whole) ?? estimateOf(parts),
    deadlines: periods
      .flatMap((name) => nodes(lots, "cac:TenderingProcess", name))
      .flatMap((period) =>
        texts(period, "cbc:EndDate").map((date) => eformsDeadline(PARIS, date, texts(period, "cbc:EndTime")[0])),
      ),
    change: changes.length ? (cancels ? "cancellation" : "correction") : undefined,
    corrections: [
      ...texts(changes, "efac:Change", "efbc:ChangeDescription"),
      ...texts(changes, "efac:ChangeReason", "efbc:ReasonDescription"),
    ],
    amends: [],
    references: texts(whole, "cbc:ID"),
  };
}

/** The words that a correction's fields stand for. */
const FIELD_WORDS: [RegExp, string][] = [
  [/^(rubrique|RUB_INIT|rubDelais)/, ""],
  [/^(auLieuDe|TXT_INIT|supprim)/i, "au lieu de "],
  [/^lire/i, "lire "],
  [/^(ajout|apres)/i, ""],
];

/** A correction is a text, or fields such as `{ rubrique, auLieuDe, lire }`. Old ones have a list in each field. */
function correctionTexts(correction: unknown): string[] {
  if (!isJsonObject(correction) || "#text" in correction) return texts(correction);
  const fields = FIELD_WORDS.flatMap(([pattern, words]) =>
    Object.keys(correction)
      .filter((name) => pattern.test(name))
      .map((name) => texts(correction, name).map((text) => words + text)),
  );
  const count = Math.max(0, ...fields.map((values) => values.length));
  return Array.from({ length: count }, (_, index) => fields.flatMap((values) => values[index] ?? []).join(", "));
}

/** The national forms (`FNSimple`, `MAPA`) and the older schemas, which share no field name. */
function national(form: unknown): Form {
  const body = nodes(form, "*").flatMap((kind) =>
    ["initial", "rectificatif", "annulation", "attribution"].flatMap((name) => nodes(kind, name)),
  );
  const contract = [nodes(body, "natureMarche"), nodes(body, "description")];
  const classified = [contract, nodes(body, "lots", "lot")];
  const subject = nodes(form, "OBJET");
  const cpv = [
    ...["codeCPV", "CPV"].map((name) => texts(classified, name, "*", "classPrincipale")),
    texts(subject, "CPV", "PRINCIPAL"),
    texts(subject, "CPV_OBJ"),
    texts(subject, "ART27CMP"),
  ];
  const corrections = [
    ...nodes(body, "infosRectif"),
    ...nodes(form, "RECTIF"),
    ...nodes(form, "RECTIF", "MODIFICATION"),
  ];
  const isNewDeadline = (correction: unknown) =>
    /^Reception(Offres|Candidatures)$/.test(texts(correction, "rubDelais").join()) &&
    texts(correction, "lireDate").length;
  const stated = ["dateReceptionCandidatures", "dateReceptionOffres", "receptionCandidatures", "receptionOffres"];
  const deadlines = [
    ...stated.flatMap((name) => texts(form, "*", "initial", "*", name)),
    ...texts(corrections.filter(isNewDeadline), "lireDate"),
  ];
  return {
    description: [
      ...texts(contract, "description"),
      ...texts(contract, "objet"),
      ...texts(subject, "OBJET_COMPLET"),
    ][0],
    cpvCodes: codes(/\b\d{8}\b/g, cpv.flat()),
    nutsCodes: codes(/\bFR[\dA-Z]{0,3}\b/g, texts(subject, "CODE_NUTS")),
    value: totalOf(texts(contract, "valeurEstimee", "valeur"), texts(contract, "valeurEstimee", "@devise")),
    // A `Z` is only a label: a deadline moved from summer to winter keeps its hour.
    deadlines: deadlines.map((deadline) => instantIn(PARIS, deadline.replace(/Z$/, ""), END_OF_DAY)),
    hour: hourIn(texts(form, "DELAI", "AUTRES")[0]),
    isNational: body.length > 0,
    corrections: corrections.filter((correction) => !isNewDeadline(correction)).flatMap(correctionTexts),
    amends: texts(body, "avisInitial", "idWeb"),
    references: [...texts(body, "communication", "identifiantInterne"), ...texts(body, "renseignements", "idMarche")],
  };
}

function parseForm(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`donnees: is not JSON (${messageOf(error)})`);
  }
}

export function readForm(donnees: unknown): Form {
  const form = typeof donnees === "string" && donnees ? parseForm(donnees) : donnees;
  const notice = nodes(form, "EFORMS", "*");
  return notice.length ? eforms(notice) : national(form);
}
