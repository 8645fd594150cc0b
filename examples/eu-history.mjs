// Daily listings of EU calls, in the shape of data/grants.json in github.com/MichelNivard/eu-grants-feed.
//
//   tidemark import FOLDER --source eu-history --map examples/eu-history.mjs --complete --grace 14d
//
// Calls drop out of these listings for days on end and come back, hence the grace period.

/** @type {Record<string, "announced" | "open" | "closed">} */
const STATUSES = { 31094501: "announced", 31094502: "open", 31094503: "closed" };
const CASCADE_FUNDING = "8";

/**
 * The seconds of a time differ from one listing to the next and mean nothing.
 * @param {string | null} time
 */
const toTheMinute = (time) => time && `${time.slice(0, 16)}Z`;

/** @type {import("tidemark").Mapping} */
export default {
  subject: "subsidy",
  // Not `identifier`, which calls share and which sometimes changes.
  key: "id",
  timezone: "Europe/Brussels",
  records: (listing) => listing.grants,
  observedAt: (listing) => listing.generatedAt,

  record(call, read) {
    const status = STATUSES[call.status.id];
    if (!status) throw new Error(`status: ${call.status.id} (${call.status.label}) is not known`);
    const deadlineDay = call.deadlineDate?.match(/^(.{10})T00:00:00\.000Z$/)?.[1];
    // A cascade call has the title of the topic that funds it, and its own name as the summary.
    const ownName = call.kind.id === CASCADE_FUNDING ? call.summary : undefined;
    /** @type {string[]} */
    const programmes = [...call.frameworkProgrammes, ...call.programmeDivisions].map(({ label }) => label);

    return {
      titles: { en: call.title },
      descriptions: { en: call.abstract ?? ownName },
      status,
      instrument_type: call.kind.id === CASCADE_FUNDING ? "cascade_funding" : "grant",
      issuer: "European Commission",
      // A programme with no known name is labelled with its number.
      topics: programmes.filter((label) => !/^\d+$/.test(label)),
      url: call.url,
      application_window: {
        opens_at: toTheMinute(call.startDate),
        // A deadline at midnight UTC is only a date: submission ends at 17:00 in Brussels.
        closes_at: deadlineDay ? read.instant(`${deadlineDay} 17:00`) : toTheMinute(call.deadlineDate),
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
