import { expect, test } from "vitest";
import type { Sql } from "../../src/db/sql.ts";
import { checkWhole } from "../../src/sync/whole.ts";
import { startUnserved, VOTES, votes } from "../tracking/tracked.ts";

test("passes that start together share a check, and none takes a check that began before it", async () => {
  const t = await startUnserved(`${VOTES} CREATE TABLE notes (id int PRIMARY KEY)`, votes, "notes");
  let [readings, hasRead, release] = [0, () => {}, () => {}];
  const firstReading = new Promise<void>((resolve) => (hasRead = resolve));
  const released = new Promise<void>((resolve) => (release = resolve));
  const held: Sql = {
    async query(text, values) {
      readings++;
      const rows = await t.db.query(text, values);
      hasRead();
      await released;
      return rows;
    },
  };
  const check = (subject: string, isAdmin = false) =>
    checkWhole(held, subject, { isAdmin }).then(
      () => "whole",
      (error) => error.message,
    );

  const early = [check("public.votes"), check("public.votes")];
  await firstReading;
  await t.db.query("ALTER TABLE votes DISABLE TRIGGER USER");
  const late = [check("public.votes"), check("public.votes", true), check("public.notes")];
  release();

  expect(await Promise.all([...early, ...late])).toEqual([
    "whole",
    "whole",
    expect.stringContaining("its operator must mend it"),
    expect.stringContaining("its triggers are disabled"),
    "whole",
  ]);
  expect(readings).toBe(3);
});
