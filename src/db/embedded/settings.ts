import { sqlOf } from "./wire.ts";

/** A JSON object of the settings that differ from the defaults. As text, two are quick to compare. */
export type Settings = string;

const NOT_SETTINGS = ["user", "database", "options", "client_encoding"];

/** The settings that a startup packet asks for, directly or as `options=-c name=value`. */
export function settingsOf(packet: Buffer): Settings {
  const settings: Record<string, string> = {};
  for (const [, name = "", value = ""] of packet.toString("utf8", 8).matchAll(/([^\0]+)\0([^\0]*)\0/g)) {
    if (!NOT_SETTINGS.includes(name)) settings[name] = value;
    if (name !== "options") continue;
    for (const [, option = "", escaped = ""] of value.matchAll(/(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)/g)) {
      settings[option.replaceAll("-", "_")] = escaped.replace(/\\(.)/g, "$1");
    }
  }
  return JSON.stringify(settings);
}

/** Reading the settings back costs more than a small transaction, so it is spared when every SET was local. */
export function mayOutlastTransaction(requests: Buffer[], tags: string[]) {
  const changes = tags.filter((tag) => /^(SET|RESET|DISCARD ALL)$/.test(tag)).length;
  if (changes === 0) return false;
  return changes !== requests.flatMap((request) => sqlOf(request).match(/(^|;)\s*SET LOCAL /gi) ?? []).length;
}
