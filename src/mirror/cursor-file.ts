import type { CursorStore } from "../client/index.ts";
import { replaceText, textIfAny } from "./files.ts";

export const cursorFile = (path: string): CursorStore => ({
  loadCursor: async () => (await textIfAny(path))?.trim(),
  saveCursor: (cursor) => replaceText(path, `${cursor}\n`),
});
