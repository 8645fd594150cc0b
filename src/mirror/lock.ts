import { open } from "node:fs/promises";
import { tryLock } from "fs-native-extensions";
import { invalid } from "../errors.ts";

/** Held until the handle closes. It is the kernel's, so a killed process leaves no stale lock. */
export async function lock(path: string, refusal: string) {
  const file = await open(path, "a");
  if (tryLock(file.fd)) return file;
  await file.close();
  throw invalid(refusal);
}
