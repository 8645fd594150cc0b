// The mappings in examples/, on invented files in the shapes that they read.
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import Papa from "papaparse";
import { describe, expect, test } from "vitest";
import { mirror } from "../../src/client/index.ts";
import { loadMapping } from "../../src/ingest/files/mapping.ts";
import { memoryStore } from "../client/memory-store.ts";
import { documentsOf, fileWith, folderWith } from "../files/files.ts";
import { root } from "../support/cli.ts";
import { eventually, startTidemark } from "../support/tidemark.ts";

describe("invented daily listings of EU calls", () => {
  const DAYS = [1, 2, 3, 4, 5];
  const fileOf = (day: number) => `2025-04-0${day}.json.gz`;
  const timeOf = (day: number) => `2025-04-0${day}T06:00:00.000Z`;
  const grant = (id: string, deadlineDate: string, fields = {}) => ({
    id: `${id.length}TOPICSen`,
    identifier: id,
    title: `Call ${id}`,
    status: { id: "31094502" },
    kind: { id: "1" },
    frameworkProgrammes: [],
    programmeDivisions: [],
    deadlineDate,
    ...fields,
  });
  const programmes = [{ label: "Soil" }, { label: "12345" }, { label: "Air" }];
  const grantsOn = (day: number) => [
    grant("moves", day < 3 ? "2091-07-15T00:00:00.000Z" : "2091-12-01T00:00:00.000Z"),
    grant("jitters", `2091-04-23T16:00:0${day}.123Z`, {
      id: "jitters",
      kind: { id: "2" },
      programmeDivisions: day % 2 ? programmes : programmes.toReversed(),
    }),
    grant("closes", "2025-04-03T00:00:00.000Z"),
    ...(day === 2 || day === 3 ? [] : [grant("returns", "2091-07-15T00:00:00.000Z")]),
    ...(day === 5 ? [grant("new", "2091-07-15T00:00:00.000Z")] : []),
  ];
  const listing = (day: number) => gzipSync(JSON.stringify({ generatedAt: timeOf(day), grants: grantsOn(day) }));
  const listings = () => folderWith(Object.fromEntries(DAYS.map((day) => [fileOf(day), listing(day)])));
  const MAP = ["--source", "eu", "--map", "examples/eu-history.mjs", "--complete", "--json"];

  test.each([
    ["14d", []],
    ["0", ["removed eu:returns", "restored eu:returns"]],
  ])("replay under a running server, with a grace period of %s", async (grace, absences) => {
    const t = await startTidemark({ clock: true });
    const subscriber = await t.subscribe();
    const store = memoryStore();
    const mirrored = async () => {
      await mirror({ url: t.url, subject: "subsidy", filter: { statuses: ["OPEN"] }, store, verify: true });
      return [...store.records.keys()].sort();
    };
    const importing = async (path: string) =>
      JSON.parse((await t.cli("import", path, ...MAP, "--grace", grace)).stdout);
    const folder = listings();
    await mirrored();
    expect(await importing(folder)).toMatchObject({ created: 5, restored: absences.length / 2 });
    expect(await mirrored()).toEqual(["eu:jitters", "eu:moves", "eu:new", "eu:returns"]);

    const asOf = async (id: string, day: number) => {
      const selection = "status topics applicationWindow { closesAt }";
      return (await t.query(`{ subsidy(id: "eu:${id}") { asOf(at: "${timeOf(day)}") { ${selection} } } }`)).subsidy
        .asOf;
    };
    // 17:00 in Brussels, in summer and in winter.
    expect((await asOf("moves", 2)).applicationWindow.closesAt).toBe("2091-07-15T15:00:00.000Z");
    expect((await asOf("moves", 3)).applicationWindow.closesAt).toBe("2091-12-01T16:00:00.000Z");
    expect([(await asOf("closes", 3)).status, (await asOf("closes", 4)).status]).toEqual(["OPEN", "CLOSED"]);
    expect(await asOf("jitters", 5)).toMatchObject({
      topics: ["Air", "Soil"],
      applicationWindow: { closesAt: "2091-04-23T16:00:00.000Z" },
    });
    expect(await asOf("new", 4)).toBeNull();

    const paged = await t.feed();
    const changes = paged
      .map(({ type, subjectId }) => `${type.split(".")[1]} ${subjectId}`)
      .filter((line) => !line.startsWith("created"));
    expect(changes.sort()).toEqual([
      "closing_soon eu:closes",
      "deadline_changed eu:moves",
      ...absences,
      "status_changed eu:closes",
    ]);
    await eventually(() => expect(subscriber.events).toEqual(paged));

    expect(await importing(join(folder, fileOf(5)))).toMatchObject({ unchanged: 5 });
    expect(await t.feed()).toEqual(paged);
  });
});

test("an invented export of the California Grants Portal gives its statuses, dates and amounts", async () => {
  const columns = ["PortalID", "Status", "OpenDate", "ApplicationDeadline", "EstAmounts"];
  const shared = {
    Title: "Kelp",
    Purpose: "Why.",
    Description: "How,\r\nand when.",
    Type: "Grant; Loan",
    AgencyDept: "Office of Examples",
    Categories: "Water; Energy",
    GrantURL: "https://example.org/kelp",
    EstAvailFunds: "$1,000,000.00",
    ApplicantType: "Nonprofit",
    ApplicantTypeNotes: "",
  };
  const rows = [
    ["1", "active", "2031-07-21 07:00:00", "2031-09-19 17:00:00", "Between $1,500.00 and $42,000.00"],
    ["2", "closed", "2030-12-03 08:00:00", "2031-01-20 00:00:00", "$70,000.00"],
    ["3", "active", "2031-06-02 07:00:00", "Ongoing", "It depends."],
    ["4", "forecasted", "August 4, 2031", "", ""],
    ["5", "forecasted", "Spring 2032", "", ""],
  ];
  const csv = Papa.unparse([
    [...columns, ...Object.keys(shared)],
    ...rows.map((row) => [...row, ...Object.values(shared)]),
  ]);
  const mapping = await loadMapping(`${root}examples/california-grants.mjs`);
  const documents = await documentsOf(fileWith("grants.csv", csv), { mapping });
  expect(documents[0]).toMatchObject({
    titles: { en: "Kelp" },
    descriptions: { en: "Why.\n\nHow,\nand when." },
    instrument_type: "grant_or_loan",
    issuer: "Office of Examples",
    url: "https://example.org/kelp",
    topics: ["Energy", "Water"],
    funding: { budget_total: 1e6, currency: "USD" },
  });
  expect(
    documents.map(({ status, application_window: window, funding }) => [
      status,
      window?.opens_at,
      window?.closes_at,
      funding?.amount_min,
      funding?.amount_max,
    ]),
  ).toEqual([
    ["open", "2031-07-21T07:00:00.000Z", "2031-09-20T00:00:00.000Z", 1500, 42_000],
    ["closed", "2030-12-03T08:00:00.000Z", "2031-01-21T07:59:59.000Z", undefined, 70_000],
    ["open", "2031-06-02T07:00:00.000Z", undefined, undefined, undefined],
    ["announced", "2031-08-04T07:00:00.000Z", undefined, undefined, undefined],
    ["announced", undefined, undefined, undefined, undefined],
  ]);
});
