import { InvalidArgumentError, Option } from "commander";
import { printable } from "./printable.ts";

export const keyOption = () => new Option("--key <key>", "API key").env("TIDEMARK_KEY");

/** An option that may be repeated, or hold several values between commas. */
export const listOption = (flags: string, description: string) =>
  new Option(flags, description).argParser((text, earlier: string[] = []) => {
    const values = text.split(",").map((value) => value.trim());
    if (values.includes("")) throw new InvalidArgumentError("A value is empty.");
    return [...new Set([...earlier, ...values])];
  });

/** Aborts at the first SIGINT or SIGTERM. A second one kills as usual. */
export function stopSignal() {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
  return stop.signal;
}

export const reportRetry = (error: Error, waitMs: number) =>
  console.error(`${printable(error.message)} Trying again in ${(waitMs / 1000).toFixed(1)} s.`);

/** A server's message may quote users' text. */
export function rethrowPrintable(error: Error): never {
  error.message = printable(error.message);
  throw error;
}
