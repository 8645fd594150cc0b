import type { Settings } from "./session.ts";

const PROTOCOL_MAJOR = 3;
const CANCEL_REQUEST = 80877102;
const NOT_SETTINGS = ["user", "database", "options", "client_encoding"];

export function kindOfOpening(packet: Buffer) {
  if (packet.readUInt16BE(4) === PROTOCOL_MAJOR) return "startup";
  return packet.readUInt32BE(4) === CANCEL_REQUEST ? "cancel" : "encryption";
}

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
