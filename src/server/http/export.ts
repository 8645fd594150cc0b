import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import type { GraphQLError, GraphQLInputObjectType } from "graphql";
import { invalid } from "../../errors.ts";
import { HUNG_UP } from "../../execution/executor.ts";
import { prepareExport } from "../../export/export.ts";
import { type ExportRequest, ROWS_HEADER } from "../../export/request.ts";
import { keyOfRequest } from "../credentials.ts";
import { MAX_UNSENT_BYTES } from "../delivery.ts";
import type { Node } from "../node.ts";
import { shareWith } from "./cors.ts";
import { badRequest, recoded, withStatus } from "./errors.ts";
import { checkFeatures, meteredCaller } from "./export-caller.ts";
import { readExportParameters } from "./export-parameters.ts";

const CONTENT_TYPES = {
  csv: "text/csv; charset=utf-8; header=present",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
};

function headersOf({ subject, format, at, from, versionsOf }: ExportRequest, rows: number) {
  const name = [
    versionsOf ? `${versionsOf.slice(0, 100)}-versions` : subject,
    at?.slice(0, 10),
    from && `changes-since-${from.slice(0, 10)}`,
  ]
    .filter(Boolean)
    .join("-");
  return {
    "content-type": CONTENT_TYPES[format],
    "content-disposition": `attachment; filename="${name.replace(/[^\w.-]/g, "_")}.${format}"`,
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    [ROWS_HEADER]: rows,
  };
}

function sendRefusal(response: ServerResponse, error: GraphQLError): void {
  const { http, ...extensions } = withStatus(error).extensions;
  const { status, headers } = http as { status: number; headers?: Record<string, string> };
  response
    .writeHead(status, { "content-type": "application/json; charset=utf-8", "cache-control": "no-store", ...headers })
    .end(JSON.stringify({ errors: [{ message: error.message, extensions }] }));
}

/** A body without its last chunk is an error to every client. HTTP/1.0 has no chunks, so there only a reset says so. */
function breakOff({ httpVersion, socket }: IncomingMessage, response: ServerResponse): void {
  if (httpVersion === "1.0" && socket.remoteAddress && !(socket instanceof TLSSocket)) socket.resetAndDestroy();
  response.destroy();
}

/** Answers `GET /export`. A running export counts as one of its caller's sockets, and ends as one would. */
export function createExportHandler(node: Node) {
  const { access, executor, origins, sessions, log } = node;
  const filterType = executor.schema.getType("RecordFilter") as GraphQLInputObjectType;

  async function send(request: IncomingMessage, response: ServerResponse, cancellation: AbortController) {
    const { signal } = cancellation;
    const otherOrigin = origins.admit(request);
    if (otherOrigin && shareWith(otherOrigin, request, response)) return;
    if (otherOrigin)
      response.setHeader("access-control-expose-headers", `content-disposition, retry-after, ${ROWS_HEADER}`);
    if (request.method !== "GET")
      throw badRequest("Ask for an export by GET.", { status: 405, headers: { Allow: "GET" } });
    // Until earlier responses have ended, Node would keep all of this one in memory.
    if (!response.socket) throw invalid("An export cannot be pipelined behind another request.");
    const session = await sessions.join(
      {
        isOpen: () => !response.closed,
        onClose: (listener) => response.once("close", listener),
        end(error) {
          cancellation.abort(error);
          if (response.headersSent) breakOff(request, response);
        },
      },
      origins.credentialsOf(request, keyOfRequest(request)),
    );
    access.rates.take(session.caller);
    const asked = readExportParameters(new URL(request.url ?? "", "http://localhost").searchParams, filterType);
    checkFeatures(session.caller, asked);
    const { rows, bytes } = await prepareExport(asked, meteredCaller(node, session, asked, cancellation));
    for await (const chunk of bytes) {
      signal.throwIfAborted();
      if (!response.headersSent) response.writeHead(200, headersOf(asked, rows));
      await write(chunk, session.caller.account, response, signal);
    }
    response.end();
  }

  /** Waits until the chunk has left. A reader that has stopped is dropped, as for any response. */
  async function write(chunk: Uint8Array, account: string, response: ServerResponse, signal: AbortSignal) {
    if (response.write(chunk)) return;
    const onSent = executor.unread.hold(account, response.socket as Socket, Math.max(chunk.length, MAX_UNSENT_BYTES));
    await once(response, "drain", { signal }).finally(onSent);
  }

  return async (request: IncomingMessage, response: ServerResponse) => {
    const cancellation = new AbortController();
    if (request.socket.destroyed) return;
    response.once("close", () => cancellation.abort(HUNG_UP));
    try {
      await send(request, response, cancellation);
    } catch (thrown) {
      const cause = cancellation.signal.reason ?? thrown;
      if (cause === HUNG_UP) return;
      const error = recoded(cause) ?? (executor.errorsOf(cause)[0] as GraphQLError);
      if (!response.headersSent) return sendRefusal(response, error);
      log.warn({ cause: error.message }, "an export broke off");
      breakOff(request, response);
    }
  };
}
