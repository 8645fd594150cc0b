import { describe, expect, test } from "vitest";
import { boampService, euPage, euService, findATenderService, tedService } from "./services.ts";
import { euRow, fetchFrom, range, refuse, release, upstream } from "./upstream.ts";

const calls = (count: number) => range(count).map((index) => euRow(`T-${index}`));
const distinct = ({ rows }: any) => new Set(rows.map((row: any) => row.document.id)).size;
const whole = { counted: true, shortfalls: [], warnings: [] };

describe("requests", () => {
  test("retry a dropped socket, a 502 and a page that is not JSON", async () => {
    const failures = ["cut", refuse(502), refuse(200, "<html>Maintenance")];
    const { url, requests } = await upstream((asked) => failures.shift() ?? euPage(calls(2), asked));
    expect(distinct(await fetchFrom("eu", url))).toBe(2);
    expect(requests).toHaveLength(3 + 3);
  });

  test.each([
    ["seconds", () => "1"],
    ["a date", () => new Date(Date.now() + 2_100).toUTCString()],
  ])("wait for a Retry-After in %s", async (_, wait) => {
    const { url, requests } = await upstream((asked, count) =>
      count === 1 ? refuse(429, "Rate limit of 12 exceeded", { "retry-after": wait() }) : euPage(calls(1), asked),
    );
    await fetchFrom("eu", url);
    expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(990);
  });

  test.each([
    [refuse(400, "unknown field"), /answered 400: unknown field/],
    [refuse(429, "quota", { "retry-after": "86400" }), /asked for a wait of 86400 s/],
    [{ message: "no such key" }, /is not an EU Funding & Tenders search reply.*no such key/],
  ])("give up at once on what will not pass (%#)", async (reply, message) => {
    const { url, requests } = await upstream(() => reply);
    await expect(fetchFrom("eu", url)).rejects.toThrow(message);
    expect(requests).toHaveLength(1);
  });

  test("stop after five attempts, and keep keys out of the error", async () => {
    const { url, requests } = await upstream(() => refuse(503));
    const error = await fetchFrom("eu", `${url}/search?apiKey=secret`).catch((error) => error);
    expect(error.message).toBe(`${url}/search answered 503: no reason given`);
    expect(requests.map(({ query }) => query.apiKey)).toEqual(Array(5).fill("secret"));
  });

  test("time out on a body that stalls", async () => {
    const { url } = await upstream(() => new Response(new ReadableStream({ start: (body) => body.enqueue("{") })));
    await expect(fetchFrom("eu", url, { timeoutMs: 100, retries: 1 })).rejects.toThrow("did not answer within 0.1 s");
  });
});

describe("eu", () => {
  test("sends typed parts and reads every page", async () => {
    const { url, requests } = await upstream((asked) => euPage(calls(250), asked));
    const fetched = await fetchFrom("eu", url);
    expect([distinct(fetched), requests.length]).toEqual([250, 3 + 1 + 1]);
    expect(fetched).toMatchObject(whole);
    const { path, query, body } = requests[0];
    expect([path, query.apiKey, query.text]).toEqual(["/search-api/prod/rest/search", "SEDIA", "***"]);
    expect(["query", "languages", "sort"].map((part) => body.get(part).type)).toEqual(
      Array(3).fill("application/json"),
    );
    expect(JSON.parse(await body.get("sort").text())).toEqual({ field: "identifier", order: "ASC" });
  });

  test("notices a row that repeats in place of another", async () => {
    const { url } = await upstream((asked) => euPage(calls(150).with(100, euRow("T-99")), asked));
    expect((await fetchFrom("eu", url)).shortfalls).toEqual(["got 149 distinct rows of 150"]);
  });

  test("notices a listing that changes between pages", async () => {
    const { url } = await upstream((asked, count) => euPage(calls(150), asked, count === 1 ? 150 : 151));
    expect((await fetchFrom("eu", url)).shortfalls).toEqual(["the total changed between pages"]);
  });

  test("pages cascade calls that share an identifier without losing any", async () => {
    const rows = range(130).map((n) =>
      euRow("PARENT", { type: ["8"], callccm2Id: [`${1000 + n}`] }, `${n}COMPETITIVE_CALLen`),
    );
    const fetched = await fetchFrom("eu", (await upstream(euService(rows))).url);
    expect([distinct(fetched), fetched.shortfalls]).toEqual([130, []]);
  });

  test("splits a query of over 10,000 results", async () => {
    const rows = range(10_200).map((index) => euRow(`T-${index}`, { status: [`3109450${(index % 2) + 1}`] }));
    const { url } = await upstream(euService(rows));
    const fetched = await fetchFrom("eu", url);
    expect([distinct(fetched), fetched.shortfalls]).toEqual([10_200, []]);
  });
});

describe("grants-gov", () => {
  const hits = () => range(7).map((index) => ({ id: `${index + 1}`, title: "Grant", oppStatus: "posted" }));
  const answer = (listed: unknown[], { body }: any) => ({
    errorcode: 0,
    data: body.opportunityId
      ? { id: body.opportunityId, docType: "synopsis", synopsis: {} }
      : { hitCount: listed.length, oppHits: listed.slice(body.startRecordNum, body.startRecordNum + 3) },
  });
  const details = (requests: any[]) => requests.splice(0).flatMap(({ body }) => body.opportunityId ?? []);

  test("reads a detail when its hit is new or changed, and on the next day", async () => {
    const listed = hits();
    const { url, requests } = await upstream((asked) => answer(listed, asked));
    const state = {};
    expect(await fetchFrom("grants-gov", url, { state })).toMatchObject(whole);
    expect(new Set(requests.map(({ path }) => path))).toEqual(new Set(["/v1/api/search2", "/v1/api/fetchOpportunity"]));
    expect(details(requests)).toHaveLength(7);
    listed[4].title = "Renamed";
    await fetchFrom("grants-gov", url, { state });
    expect(details(requests)).toEqual([5]);
    await fetchFrom("grants-gov", url, { state, until: "2026-09-09T00:00:00.000Z" });
    expect(details(requests)).toHaveLength(7);
  });

  test("leaves a failed detail for the next pull", async () => {
    const { url, requests } = await upstream((asked) =>
      asked.body.opportunityId === 2 ? { errorcode: 0, data: { errorMessages: ["No record"] } } : answer(hits(), asked),
    );
    const state = {};
    expect((await fetchFrom("grants-gov", url, { state })).warnings).toEqual([expect.stringContaining("No record")]);
    details(requests);
    await fetchFrom("grants-gov", url, { state });
    expect(details(requests)).toEqual([2]);
  });

  test("takes an error under HTTP 200 for an error", async () => {
    const { url } = await upstream(() => ({ errorcode: 0, data: "Index unavailable" }));
    await expect(fetchFrom("grants-gov", url)).rejects.toThrow("is an error from Grants.gov: Index unavailable");
  });
});

test("boamp slices by date to get past 10,000 results", async () => {
  const rows = range(10_400).map((index) => ({ idweb: `26-${index}`, dateparution: `2026-09-0${(index % 8) + 1}` }));
  const { url } = await upstream(boampService(rows));
  const fetched = await fetchFrom("boamp", url);
  expect([distinct(fetched), fetched.shortfalls]).toEqual([10_400, []]);
});

describe.each([
  ["boamp", boampService, { idweb: "26-1", dateparution: "2026-09-02" }, ["url_avis", "type_marche"], "donnees"],
  [
    "ted",
    tedService,
    { "publication-number": "1-2026" },
    ["total-value", "buyer-name"],
    "deadline-receipt-tender-date-lot",
  ],
])("%s", (name, service, row, spare, needed) => {
  test("outlives the loss of fields that it can do without, and says so", async () => {
    const fetched = await fetchFrom(name, (await upstream(service([row], spare))).url);
    expect([distinct(fetched), fetched.shortfalls]).toEqual([1, []]);
    for (const field of spare) expect(fetched.warnings.join()).toContain(field);
  });

  test("fails at once without one that deadlines depend on", async () => {
    const { url, requests } = await upstream(service([row], [needed]));
    await expect(fetchFrom(name, url)).rejects.toThrow("answered 400");
    expect(requests).toHaveLength(1);
  });
});

test.each(["0", "100"])("the pages after a bad one at offset %s arrive", async (offset) => {
  const service = boampService(range(250).map((n) => ({ idweb: `26-${n}`, dateparution: "2026-09-01" })));
  const isBad = ({ query }: any) => query.offset === offset && query.where.includes("2026-09-01");
  const fetched = await fetchFrom(
    "boamp",
    (await upstream((asked) => (isBad(asked) ? refuse(500) : service(asked)))).url,
  );
  expect([distinct(fetched), fetched.lostPages]).toEqual([150, true]);
  expect(fetched.shortfalls[0]).toMatch(/^page \d did not arrive .*answered 500/);
});

describe("ted", () => {
  test("iterates past 15,000 notices within the page limits", async () => {
    const { url, requests } = await upstream(
      tedService(range(15_100).map((n) => ({ "publication-number": `${n}-2026` }))),
    );
    const fetched = await fetchFrom("ted", url);
    expect([distinct(fetched), fetched.shortfalls]).toEqual([15_100, []]);
    expect(requests[0].body.query).toBe("publication-date>=20260901 AND publication-date<=20260908");
  });

  test("takes a search that timed out as short", async () => {
    const { url } = await upstream(() => ({ notices: [], totalNoticeCount: 0, timedOut: true }));
    expect((await fetchFrom("ted", url)).shortfalls).toEqual(["TED's search timed out"]);
  });
});

describe("ocds", () => {
  test("halves Find a Tender's period, in UK time, instead of trusting its cursor", async () => {
    const times = range(450).map((index) => new Date(Date.UTC(2026, 8, 3, 9, index)).toISOString().slice(0, 19));
    const { url, requests } = await upstream(
      findATenderService(times.map((time) => release(`ocds-${time}`, `${time}+01:00`))),
    );
    expect(distinct(await fetchFrom("ocds", url))).toBe(450);
    expect(requests[0].query).toMatchObject({ updatedFrom: "2026-09-01T01:00:00", updatedTo: "2026-09-08T01:00:00" });
  });

  const days = range(6).map((n) =>
    release(`ocds-${n}`, `2026-09-0${n + 2}T09:00:00Z`, {
      tender: { title: 'Lot "007": 000, 1.', value: { amount: 11 + n, currency: "GBP" } },
    }),
  );

  test.each([
    ["000", undefined],
    ["012.50", 12.5],
    ["1e9999", undefined],
    ["NaN", undefined],
  ])("reads a reply that has the number %s", async (written, amount) => {
    const { url } = await upstream(
      findATenderService(days, (text) => text.replace('"amount":12', `"amount": ${written}`)),
    );
    const { rows } = await fetchFrom("ocds", url);
    const documents = rows.map((row: any) => row.document).reverse();
    expect(documents.map(({ estimated_value }) => estimated_value?.amount)).toEqual([11, amount, 13, 14, 15, 16]);
    expect(documents[1].titles).toEqual({ en: 'Lot "007": 000, 1.' });
  });

  test("narrows a reply that is never JSON down to the release that spoils it", async () => {
    const { url } = await upstream(findATenderService(days, (text) => text.replace('"amount":12', '"amount" 12')));
    const fetched = await fetchFrom("ocds", url);
    expect([distinct(fetched), fetched.shortfalls]).toEqual([5, [expect.stringContaining("did not send JSON")]]);
  });

  test("gives up on a service that fails every request", async () => {
    const { url, requests } = await upstream(() => refuse(500));
    await expect(fetchFrom("ocds", url)).rejects.toThrow("answered 500");
    expect(requests).toHaveLength(5 + 16 * 2);
  });

  test("retries Contracts Finder's 403, after five minutes unless it names a wait", async () => {
    const replies = [refuse(403, "", { "retry-after": "0" }), { releases: days }, refuse(403)];
    const address = `${(await upstream(() => replies.shift())).url}/Published/Notices/OCDS/Search`;
    expect(distinct(await fetchFrom("ocds", address))).toBe(6);
    const stop = new AbortController();
    const waiting = fetchFrom("ocds", address, {
      signal: stop.signal,
      onProgress: (message: string) => stop.abort(message),
    });
    await expect(waiting).rejects.toThrow();
    expect(stop.signal.reason).toMatch(/^retry 1 of 4: .* answered 403 and needs a wait of 300 s/);
  });

  test("follows another publisher's links, but never to another host", async () => {
    const other = await upstream(() => ({ releases: [] }));
    const { url, requests } = await upstream(({ query: { page = "1" } }) => ({
      releases: [release(`ocds-${page}`, "2026-01-01T00:00:00Z")],
      links: { next: page === "3" ? null : `${other.url}/releases?page=${+page + 1}` },
    }));
    expect(distinct(await fetchFrom("ocds", `${url}/releases`))).toBe(3);
    expect([requests[0].query, other.requests]).toEqual([{}, []]);
  });

  test("leaves a cursor that loops", async () => {
    const { url } = await upstream(() => ({ releases: [release("ocds-1", "2026-01-01")], links: { next: "?page=2" } }));
    expect((await fetchFrom("ocds", `${url}/releases`)).shortfalls).toEqual(["the pages repeat"]);
  });
});
