import { hash, timingSafeEqual } from "node:crypto";
import { TidemarkError } from "../errors.ts";
import type { Settings } from "../settings.ts";

export const FEATURES = ["search", "change_feed", "history", "as_of"] as const;
export type Feature = (typeof FEATURES)[number];

export interface Caller {
  isAdmin: boolean;
  plan: string;
  features: readonly Feature[];
}

const digestOf = (key: string) => hash("sha256", key, "buffer");

export function identify({ adminKey }: Settings, key: string | undefined): Caller {
  if (key === undefined) return { isAdmin: false, plan: "local", features: FEATURES };
  if (adminKey && timingSafeEqual(digestOf(key), digestOf(adminKey)))
    return { isAdmin: true, plan: "admin", features: FEATURES };
  throw new TidemarkError("UNAUTHENTICATED", "This key is not valid.");
}
