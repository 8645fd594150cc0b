import { isJsonObject } from "../../records/document.ts";
import type { Money } from "../../records/notice.ts";
import type { Instant } from "../../records/time.ts";
import { END_OF_DAY, eformsDeadline, instantIn, totalOf } from "./values.ts";

export const PARIS = "Europe/Paris";

/** What the form in a notice's `donnees` adds to the record's own fields. */
export interface Form {
  description?: string;
  cpvCodes: string[];
  nutsCodes: string[];
  value?: Money;
  deadlines: Instant[];
  /** The hour of a deadline that the record gives as a bare date. */
  hour?: string;
  change?: "correction" | "cancellation";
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
  };
}

const MONTHS = "janvier février mars avril mai juin juillet août septembre octobre novembre décembre".split(" ");
const twoDigits = (number: string | number) => String(number).padStart(2, "0");

/** Of `, à 16 h 30` or `à 12 heures`. */
function hourIn(prose: string | undefined): string | undefined {
  const [, hour, minute = "00"] = /à ([01]?\d|2[0-3]) ?h(?:eures?)? ?([0-5]\d)?/.exec(prose ?? "") ?? [];
  return hour && `${twoDigits(hour)}:${minute}`;
}

/** An old correction gives the new deadline only in prose, as `24 juillet 2006, à 12 heures`. */
function correctedDeadlines(correction: unknown): Instant[] {
  const replacements = nodes(correction, "LIRE");
  return nodes(correction, "RUB_INIT").flatMap((heading, index) => {
    if (!/date limite de réception des (offres|candidatures)/i.test(String(heading))) return [];
    const prose = String(replacements[index]);
    const [, day, name = "", year] = /(\d\d?)(?:er)? (\p{L}+) (\d{4})/u.exec(prose) ?? [];
    const month = MONTHS.indexOf(name.toLowerCase()) + 1;
    if (!day || !month) return [];
    return instantIn(PARIS, `${year}-${twoDigits(month)}-${twoDigits(day)}`, hourIn(prose) ?? END_OF_DAY);
  });
}

/** The national forms (`FNSimple`, `MAPA`) and the older schemas, which share no field name. */
function national(form: unknown): Form {
  const initial = nodes(form, "*", "initial");
  const contract = nodes(initial, "natureMarche");
  const subject = nodes(form, "OBJET");
  const cpv = [
    texts(contract, "codeCPV", "objetPrincipal", "classPrincipale"),
    texts(subject, "CPV", "PRINCIPAL"),
    texts(subject, "CPV_OBJ"),
    texts(subject, "ART27CMP"),
  ];
  return {
    description: texts(contract, "description")[0] ?? texts(subject, "OBJET_COMPLET")[0],
    cpvCodes: codes(/\b\d{8}\b/g, cpv.flat()),
    nutsCodes: codes(/\bFR[\dA-Z]{0,3}\b/g, texts(subject, "CODE_NUTS")),
    value: totalOf(texts(contract, "valeurEstimee", "valeur"), texts(contract, "valeurEstimee", "@devise")),
    deadlines: [
      ...texts(initial, "*", "dateReceptionOffres").map((deadline) => instantIn(PARIS, deadline, END_OF_DAY)),
      ...nodes(form, "RECTIF").flatMap(correctedDeadlines),
    ],
    hour: hourIn(texts(form, "DELAI", "AUTRES")[0]),
  };
}

export function readForm(donnees: unknown): Form {
  const form: unknown = typeof donnees === "string" && donnees ? JSON.parse(donnees) : donnees;
  const notice = nodes(form, "EFORMS", "*");
  return notice.length ? eforms(notice) : national(form);
}
