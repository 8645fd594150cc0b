import type { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { readAtom, readCalendar } from "../../alerts/feeds/read.ts";
import { readAsOwner } from "../../alerts/news/owner-reading.ts";
import { parseTimeZone } from "../../alerts/news/settings.ts";
import { baseUrlOf } from "../../alerts/news/urls.ts";
import { HUNG_UP } from "../../execution/executor.ts";
import type { Node } from "../node.ts";
import { compress, encodingFor } from "./compression.ts";
import { etagOf, matchesEtag } from "./etag.ts";
import { wholeUrlOf } from "./url.ts";

const FEEDS = {
  atom: { read: readAtom, type: "application/atom+xml; charset=utf-8" },
  calendar: { read: readCalendar, type: "text/calendar; charset=utf-8" },
};
/** Writing a long feed is as much work as several requests. */
const RECORDS_PER_REQUEST = 50;

/** Where no base is known, links start as the request did. */
function audienceOf({ db }: Node, request: IncomingMessage) {
  const origin = `http${"encrypted" in request.socket ? "s" : ""}://${request.headers.host}`;
  const asked = new URL(wholeUrlOf(request), URL.canParse(origin) ? origin : "http://localhost");
  const baseUrl = baseUrlOf(db) || new URL("..", asked).href;
  const zone = asked.searchParams.get("timeZone");
  return {
    baseUrl,
    selfUrl: baseUrl + asked.pathname.split("/").slice(-2).join("/") + asked.search,
    timeZone: zone ? parseTimeZone(zone, "timeZone") : db.settings.timeZone,
  };
}

/** False if no search has the secret. The tag is of the whole text, which an erasure can change with no new match. */
export async function serveFeed(
  node: Node,
  kind: "atom" | "calendar",
  secret: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<boolean> {
  const cancellation = new AbortController();
  response.once("close", () => cancellation.abort(HUNG_UP));
  const where = kind === "atom" ? { feedSecret: secret } : { calendarSecret: secret };
  const search = await node.db.prisma.savedSearch.findUnique({ where });
  if (!search) return false;
  const reading = await readAsOwner(node.news, search, { isRequest: true, cancellation });
  await reading.checkQuota();
  const { read, type } = FEEDS[kind];
  const { text, records } = await read(reading, search, audienceOf(node, request));
  node.access.rates.charge(reading.caller, Math.floor(records / RECORDS_PER_REQUEST));

  const body = Buffer.from(text);
  const etag = await etagOf(body, search.owner, type);
  const headers = { etag, "cache-control": "private, no-cache", vary: "accept-encoding" };
  if (matchesEtag(request.headers["if-none-match"], etag)) return !!response.writeHead(304, headers).end();
  if (request.method === "GET") await reading.count(records);
  const encoding = encodingFor(request);
  const compressed = encoding && (await compress(body, encoding, search.owner));
  const sent = compressed ?? body;
  const onSent = node.executor.unread.hold(search.owner, request.socket as Socket, sent.length);
  response
    .writeHead(200, {
      ...headers,
      "content-type": type,
      "content-length": sent.length,
      "content-security-policy": "default-src 'none'",
      ...(compressed && { "content-encoding": encoding }),
    })
    .end(sent, onSent);
  return true;
}
