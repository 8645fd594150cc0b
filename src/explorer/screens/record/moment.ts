import { dayText } from "../../../records/wording.ts";
import type { Address } from "../../navigation/address.ts";
import { dayOf, zoneOf } from "../../navigation/days.ts";

/** Which version of a record an address asks for. With nothing set, the present one. */
export interface Moment {
  version?: number;
  at?: string;
  /** The day of `at`, in words. */
  day?: string;
  /** That day has not ended, so what is known of it may still change. */
  isToday?: boolean;
  /** Why no version can be shown. */
  refusal?: { title: string; text: string };
}

const refused = (title: string, text: string): Moment => ({ refusal: { title, text } });

export function readMoment(address: Address): Moment {
  const [version, on, zone] = [address.get("version"), address.get("on"), zoneOf(address)];
  if (version)
    return /^[1-9]\d{0,8}$/.test(version)
      ? { version: Number(version) }
      : refused("No such version", `“${version}” is not the number of a version.`);
  if (!on) return {};
  if (!dayOf(on, "UTC")) return refused("Not a date", `“${on}” is not a real date, written as 2026-04-17.`);
  const bounds = dayOf(on, zone);
  if (!bounds) return refused("Not a time zone", `“${zone}” is not a zone such as Europe/Brussels.`);
  const day = `${dayText(on, "UTC")} (${zone})`;
  if (Date.parse(bounds.start) > Date.now()) return refused("That day has not come yet", `Nothing is known of ${day}.`);
  return { at: bounds.end, day, isToday: Date.parse(bounds.end) > Date.now() };
}
