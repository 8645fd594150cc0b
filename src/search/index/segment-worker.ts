// The thread that analyses records into segments. It answers each message in turn.
import { parentPort } from "node:worker_threads";
import { catalogueSubject } from "../../records/subjects.ts";
import { encodeSegment } from "./encoding.ts";
import { parseEntry, type StoredEntry } from "./entries.ts";
import { MemorySegment } from "./memory-segment.ts";

export type BuiltSegment = ReturnType<typeof encodeSegment>;

export interface SegmentOrder {
  subject: string;
  entries: StoredEntry[];
}

parentPort?.on("message", ({ subject, entries }: SegmentOrder) => {
  const segment = new MemorySegment(catalogueSubject(subject));
  for (const entry of entries) segment.add(parseEntry(entry));
  parentPort?.postMessage(encodeSegment(segment));
});
