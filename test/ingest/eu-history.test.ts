import { existsSync, readdirSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { root } from "../support/cli.ts";
import { eventually, startTidemark } from "../support/tidemark.ts";

const FOLDER = `${root}../shared/data/eu-history`;
const MAP = ["--source", "eu", "--map", "examples/eu-history.mjs", "--json"];

const brussels = new Intl.DateTimeFormat("sv", { timeZone: "Europe/Brussels", dateStyle: "short", timeStyle: "short" });

test.skipIf(!existsSync(FOLDER))(
  "thirty days of real EU calls replay under a running server",
  async () => {
    const t = await startTidemark({ clock: true });
    const fields = "seq type subjectId version changes { field before after }";
    const subscriber = await t.subscribe(fields);
    expect(JSON.parse((await t.cli("import", FOLDER, ...MAP)).stdout)).toMatchObject({ created: 972, removed: 0 });

    const files = readdirSync(FOLDER).sort();
    let rows = 0;
    for (const file of files) {
      const { generatedAt, grants } = JSON.parse(gunzipSync(readFileSync(`${FOLDER}/${file}`)).toString());
      const { nodes } = await t.query(
        `query ($ids: [ID!]!, $at: DateTime!) {
        nodes(ids: $ids) { ... on Subsidy { asOf(at: $at) { title applicationWindow { opensAt closesAt } } } } }`,
        { ids: grants.map(({ id, identifier, kind }) => `eu:${kind.id === "1" ? identifier : id}`), at: generatedAt },
      );
      for (const [index, { title, callTitle, kind, startDate, deadlineDate }] of grants.entries()) {
        const { title: known, applicationWindow: window } = nodes[index].asOf;
        expect(known).toBe((kind.id === "8" ? callTitle : title).normalize().trim());
        // Only external action calls' times are the UTC that they claim to be.
        const shown = (at: string) =>
          kind.id === "2" ? at.slice(0, 16) : brussels.format(new Date(at)).replace(" ", "T");
        if (startDate && !startDate.includes("T00:00")) expect(shown(window.opensAt)).toBe(startDate.slice(0, 16));
        if (deadlineDate?.includes("T00:00")) {
          expect(brussels.format(new Date(window.closesAt))).toBe(`${deadlineDate.slice(0, 10)} 17:00`);
        } else if (deadlineDate) expect(shown(window.closesAt)).toBe(deadlineDate.slice(0, 16));
        rows++;
      }
    }
    expect(rows).toBe(22_295);

    const deadlines =
      await t.sql(`SELECT DISTINCT (document #>> '{application_window,closes_at}')::timestamptz + interval '2 ms' AS at
      FROM tidemark.version WHERE (document #>> '{application_window,closes_at}')::timestamptz < now() - interval '1 minute'`);
    expect(deadlines.length).toBeGreaterThan(10);
    for (const at of ["2026-04-16", ...deadlines.map(({ at }) => at)]) {
      const { catalogueAsOf } = await t.query(`{ catalogueAsOf(subject: "subsidy", at: "${at}",
        filter: { statuses: [OPEN, ANNOUNCED], closesBefore: "${at}" }) { totalCount } }`);
      expect([at, catalogueAsOf.totalCount]).toEqual([at, 0]);
    }

    const paged = await t.feed(fields);
    const changes = paged.flatMap(({ subjectId, changes }) => changes.map((change) => ({ subjectId, ...change })));
    const moves = changes.filter(
      ({ subjectId, field }) => subjectId === "eu:HORIZON-CL5-2026-07-D1-03" && field.endsWith("closes_at"),
    );
    expect(moves.map(({ before, after }) => [before, after].map((time) => time.slice(5, 10)))).toEqual([
      ["04-15", "04-16"],
      ["04-16", "04-21"],
    ]);
    const isNoise = ({ before, after }) =>
      Array.isArray(before)
        ? `${before.toSorted()}` === `${after?.toSorted()}`
        : Math.abs(Date.parse(before) - Date.parse(after)) < 60_000;
    expect(changes.filter(({ field }) => /^(topics|application_window)/.test(field)).filter(isNoise)).toEqual([]);
    await eventually(() => expect(subscriber.events).toHaveLength(paged.length));
    expect(subscriber.events).toEqual(paged);

    const written = () => t.sql("SELECT count(*) FROM tidemark.version");
    const before = await written();
    expect(JSON.parse((await t.cli("import", `${FOLDER}/${files.at(-1)}`, ...MAP)).stdout)).toMatchObject({
      created: 0,
      updated: 0,
    });
    expect(await written()).toEqual(before);
  },
  300_000,
);
