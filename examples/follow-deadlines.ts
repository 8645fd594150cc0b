// Prints each deadline that moves, and goes on where it stopped. Usage: tsx follow-deadlines.ts URL CURSOR_FILE
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { type CursorStore, follow } from "tidemark/client";

const [url = "", file = "cursor"] = process.argv.slice(2);

const store: CursorStore = {
  loadCursor: () => (existsSync(file) ? readFileSync(file, "utf8") : undefined),
  saveCursor(cursor) {
    writeFileSync(`${file}.next`, cursor);
    renameSync(`${file}.next`, file);
  },
};

const filter = { types: ["subsidy.deadline_changed"] };
for await (const change of follow({ url, key: process.env.TIDEMARK_KEY, filter, store })) {
  console.log(JSON.stringify({ id: change.subjectId, closesAt: change.summary?.closesAt }));
}
