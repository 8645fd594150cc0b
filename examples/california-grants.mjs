// The CSV export of the California Grants Portal.
//
//   tidemark import california-grants-portal.csv --source california --map examples/california-grants.mjs
//
// The export does not state its time zones. Most openings are at 07:00 in summer and 08:00 in winter, which is
// midnight in California written in UTC. Deadlines are at 17:00 or 23:59 all year, so those are local.

/** @type {Record<string, "announced" | "open" | "closed">} */
const STATUSES = { forecasted: "announced", active: "open", closed: "closed" };
const TIMESTAMP = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/;
const NAMED_DAY = /^\w+ \d\d?, \d{4}$/;
const AMOUNTS = /^(?:Between (\$[\d,.]+) and )?(\$[\d,.]+)$/;

/** @type {import("tidemark").Mapping} */
export default {
  subject: "subsidy",
  key: "PortalID",
  timezone: "America/Los_Angeles",
  decimalMark: ".",
  listSeparator: ";",

  row(row, read) {
    const status = STATUSES[row.text("Status")?.toLowerCase() ?? ""];
    if (!status) throw new Error(`Status: ${row.text("Status")} is not known`);

    // An opening may name a day, or only a month or a season, which is no date.
    const opens = row.text("OpenDate") ?? "";
    const isVague = !TIMESTAMP.test(opens) && !NAMED_DAY.test(opens);
    // Either a range, one amount, or a sentence that gives none.
    const [, least, most] = AMOUNTS.exec(row.text("EstAmounts") ?? "") ?? [];
    const amounts = {
      amount_min: read.number(least),
      amount_max: read.number(most),
      budget_total: row.number("EstAvailFunds"),
    };
    const hasAmount = Object.values(amounts).some((amount) => amount !== undefined);
    const applicants = row.list("ApplicantType");

    return {
      titles: { en: row.prose("Title") },
      descriptions: { en: [row.prose("Purpose"), row.prose("Description")].filter(Boolean).join("\n\n") },
      status,
      instrument_type: row.list("Type")?.join("_or_").toLowerCase(),
      issuer: row.text("AgencyDept"),
      regions: ["california"],
      topics: row.list("Categories"),
      url: row.url("GrantURL"),
      application_window: {
        opens_at: isVague ? undefined : read.instant(TIMESTAMP.test(opens) ? `${opens}Z` : opens),
        closes_at: row.deadline("ApplicationDeadline"),
      },
      funding: hasAmount ? { ...amounts, currency: "USD" } : undefined,
      eligibility: applicants && {
        rules: [
          {
            id: "applicant_type",
            field: "applicant.type",
            operator: "in",
            value: applicants,
            text: row.text("ApplicantTypeNotes"),
          },
        ],
      },
    };
  },
};
