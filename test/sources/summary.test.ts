import { expect, test } from "vitest";
import { startTidemark } from "../support/tidemark.ts";

test("an event's summary says that the deadline may have moved", async () => {
  const t = await startTidemark();
  const call = (id: string, application_window: object) => ({
    id,
    titles: { en: id },
    status: "open",
    application_window,
  });
  await t.import([call("a", {}), call("b", { may_have_moved: true })]);
  expect(await t.feed("subjectId summary { mayHaveMoved }")).toEqual([
    { subjectId: "test:a", summary: { mayHaveMoved: false } },
    { subjectId: "test:b", summary: { mayHaveMoved: true } },
  ]);
});
