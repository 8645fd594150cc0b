import { COMMENTS, sqlOf } from "./wire.ts";

const LISTEN = new RegExp(String.raw`(?:^|;)${COMMENTS}(un)?listen\b\s*(?:"((?:[^"]|"")+)"|([^\s;]+))`, "gi");
const LONGEST_NAME = 63;

/** Follows one client's LISTEN and UNLISTEN. The session listens for everybody, so it cannot tell whose is whose. */
export class Channels {
  readonly names = new Set<string>();
  #pending: { stop: boolean; name: string }[] = [];

  /** Notes what `requests` asked for, given the command tags they were answered with. */
  observe(requests: Buffer[], tags: string[]) {
    if (tags.includes("DISCARD ALL")) this.#pending.push({ stop: true, name: "*" });
    if (tags.some((tag) => tag.endsWith("LISTEN"))) {
      for (const [, un, quoted, bare = ""] of requests.flatMap((request) => [...sqlOf(request).matchAll(LISTEN)])) {
        const name = quoted?.replaceAll('""', '"') ?? bare.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
        this.#pending.push({ stop: !!un, name: name.slice(0, LONGEST_NAME) });
      }
    }
  }

  /** Ends the transaction, and says whether it touched any channel. */
  settle(committed: boolean) {
    const changes = this.#pending.splice(0);
    for (const { stop, name } of committed ? changes : []) {
      if (!stop) this.names.add(name);
      else if (name === "*") this.names.clear();
      else this.names.delete(name);
    }
    return changes.length > 0;
  }
}
