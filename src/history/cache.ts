import { LRUCache } from "lru-cache";

/** What an object costs beside the text that it was parsed from, on average. */
const OVERHEAD_BYTES = 500;

/** Committed versions and events never change, so they are kept by key and never invalidated. They share one budget. */
export type Cache = LRUCache<string | number, { size: number }>;

export const createCache = (maxBytes: number): Cache =>
  new LRUCache({ maxSize: maxBytes || 1, sizeCalculation: ({ size }) => size + OVERHEAD_BYTES });
