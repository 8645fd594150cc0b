import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { createTestDatabase, hasPostgres } from "../support/postgres.ts";
import { type Recording, readFixture, releases, unpack } from "./fixture.ts";
import { installation, type Step } from "./installation.ts";

const backends = hasPostgres ? ["postgres", "embedded"] : ["embedded"];

/** Steps whose answer has changed on purpose, as CHANGELOG.md says. */
const NO_LONGER_SO = ["refused: TRUNCATE", "cursor of words, after a page"];

/** CHANGELOG.md's step for imports that are to undo edits, as they did. */
const upgraded = (step: Step): Step =>
  "command" in step && step.command[0] === "import" ? { ...step, command: [...step.command, "--overwrite"] } : step;

describe.each(releases())("what a release stored gives the answers that it gave: %s", (release) => {
  describe.each(backends)("%s", (backend) => {
    const recording: Recording = JSON.parse(readFixture(release, `${backend}.json`));

    test.each(Object.entries(recording))("%s", { timeout: 300_000 }, async (_title, steps) => {
      const folder = mkdtempSync(join(tmpdir(), "tidemark-"));
      const database = backend === "postgres" ? await createTestDatabase() : undefined;
      const tidemark = installation(process.env.TEST_BUILD!, folder, database?.url);
      onTestFinished(async () => {
        await tidemark.stop();
        await database?.drop();
        rmSync(folder, { recursive: true });
      });
      await unpack(release, folder, database?.url);

      for (const step of steps.filter(({ about }) => !NO_LONGER_SO.includes(about))) {
        const answer = expect.soft(await tidemark.take(upgraded(step)), step.about);
        // A command's report may gain fields.
        if ("command" in step) answer.toMatchObject(step.answer as object);
        else answer.toEqual(step.answer);
      }
    });
  });
});
