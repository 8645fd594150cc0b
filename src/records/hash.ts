import { hash } from "node:crypto";
import { canonicalContent } from "./content.ts";
import type { JsonObject } from "./document.ts";

export const contentHash = (subject: string, document: JsonObject) =>
  hash("sha256", canonicalContent(subject, document));
