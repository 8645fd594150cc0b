// Daily listings of EU calls, in the shape of data/grants.json in github.com/MichelNivard/eu-grants-feed.
//
//   tidemark import FOLDER --source eu --map examples/eu-history.mjs --complete --grace 14d
//   tidemark pull eu
//
// Keys, times and addresses are those of `pull eu`, which goes on from the replayed history.
// Calls drop out of these listings for days on end and come back, hence the grace period.

/** @type {Record<string, "announced" | "open" | "closed">} */
const STATUSES = { 31094501: "announced", 31094502: "open", 31094503: "closed" };
const TOPIC = "1";
const EXTERNAL_ACTION = "2";
const CASCADE_FUNDING = "8";
const CASCADE_PAGE =
  "https://ec.europa.eu/info/funding-tenders/opportunities/portal/screen/opportunities/competitive-calls-cs/";
const CANCELLED = /-CANCELLED$/i;

/**
 * Every time is labelled UTC, which is true only of external action calls: the others are in Brussels time.
 * Midnight is only a date, and the seconds differ from one listing to the next.
 * @param {string | null} time
 * @param {string} kind
 * @param {string} hourOfBareDate
 */
function asWritten(time, kind, hourOfBareDate) {
  if (!time) return undefined;
  const [day, minute] = [time.slice(0, 10), time.slice(11, 16)];
  if (kind === TOPIC || minute === "00:00") return `${day} ${hourOfBareDate}`;
  return `${day} ${minute}${kind === EXTERNAL_ACTION ? "Z" : ""}`;
}

/** @type {import("tidemark").Mapping} */
export default {
  subject: "subsidy",
  timezone: "Europe/Brussels",
  records: (listing) => listing.grants,
  observedAt: (listing) => listing.generatedAt,

  record(call, read) {
    const status = STATUSES[call.status.id];
    if (!status) throw new Error(`status: ${call.status.id} (${call.status.label}) is not known`);
    const kind = call.kind.id;
    const identifier = call.identifier.replace(CANCELLED, "");
    const isCascade = kind === CASCADE_FUNDING;
    /** @type {string[]} */
    const programmes = [...call.frameworkProgrammes, ...call.programmeDivisions].map(({ label }) => label);

    return {
      // Only a topic has an identifier to itself.
      id: kind === TOPIC ? identifier : call.id,
      references: [identifier, call.callIdentifier ?? null],
      // A cascade call is listed with the title and the number of the topic that funds it.
      titles: { en: (isCascade && call.callTitle) || call.title },
      url: isCascade ? CASCADE_PAGE + Number.parseInt(call.id, 10) : call.url,
      descriptions: { en: call.abstract },
      status: kind === TOPIC && CANCELLED.test(call.identifier) ? "cancelled" : status,
      instrument_type: isCascade ? "cascade_funding" : "grant",
      issuer: isCascade ? undefined : "European Commission",
      // A programme with no known name is labelled with its number.
      topics: programmes.filter((label) => !/^\d+$/.test(label)),
      application_window: {
        opens_at: read.instant(asWritten(call.startDate, kind, "00:00")),
        closes_at: read.instant(asWritten(call.deadlineDate, kind, "17:00")),
      },
      funding: call.budget && {
        amount_min: call.budget.minContributionEur,
        amount_max: call.budget.maxContributionEur,
        budget_total: call.budget.totalBudgetEur,
        currency: "EUR",
      },
    };
  },
};
