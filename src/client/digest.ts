import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { canonicalContent } from "../records/content.ts";
import type { JsonObject } from "../records/document.ts";

export interface HeldRecord {
  id: string;
  document: JsonObject;
}

export type HeldRecords = Iterable<HeldRecord> | AsyncIterable<HeldRecord>;

/** UTF-16 sorts surrogates below U+E000, UTF-8 above U+FFFF. This key sorts as the bytes do. */
const inByteOrder = (id: string) =>
  id.replace(/[\ud800-\uffff]/g, (unit) =>
    String.fromCharCode(unit.charCodeAt(0) + (unit < "\ue000" ? 0x2000 : -0x800)),
  );

/** What `sync` serves as `digest` if these are exactly the records that it serves. */
export async function digestOf(subject: string, records: HeldRecords): Promise<string> {
  const utf8 = new TextEncoder();
  const entries: { key: string; id: string; hash: Uint8Array }[] = [];
  for await (const { id, document } of records) {
    entries.push({ key: inByteOrder(id), id, hash: sha256(utf8.encode(canonicalContent(subject, document))) });
  }
  entries.sort((a, b) => (a.key < b.key ? -1 : 1));
  const digest = sha256.create();
  for (const { id, hash } of entries) digest.update(utf8.encode(`${id}\t${bytesToHex(hash)}\n`));
  return bytesToHex(digest.digest());
}
