// Answers standing queries in the host's main thread, which is free while Postgres runs a statement.
import { once } from "node:events";
import { rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Question, Statement } from "./standing.ts";
import type { Answer, EngineLink, Order } from "./standing-runner.ts";

interface Query {
  answer?: Answer;
  sent?: Answer;
  /** For each unanswered question, the count of commits that its answer must hold. */
  waiting: bigint[];
  reply(rows: string | undefined): void;
}

function replyToWaiting(query: Query): void {
  const { answer, waiting } = query;
  while (answer && (waiting[0] ?? Infinity) <= answer.commits) {
    waiting.shift();
    query.reply(answer === query.sent ? undefined : answer.json);
    query.sent = answer;
  }
}

export async function serveStandingQueries(path: string, { port, commits }: EngineLink): Promise<void> {
  const queries = new Map<string, Query>();
  const order = (message: Order) => port.postMessage(message);
  let users = 0;

  port.on("message", (answer: Answer) => {
    const query = queries.get(answer.name);
    if (!query) return;
    query.answer = answer;
    replyToWaiting(query);
  });

  function ask(name: string, statement: Statement, reply: Query["reply"]) {
    const query = queries.get(name) ?? { waiting: [], reply };
    queries.set(name, query);
    query.waiting.push(Atomics.load(commits, 0));
    replyToWaiting(query);
    order({ name, statement, isAwaited: query.waiting.length > 0 });
  }

  function serve(user: Socket) {
    const prefix = `${++users}:`;
    createInterface(user)
      .on("error", () => {})
      .on("line", (line) => {
        // The last line of a command that was killed may be cut short.
        if (user.readableEnded) return;
        const { query, ...statement }: Question = JSON.parse(line);
        ask(prefix + query, statement, (rows) => user.write(`{"query":${query}${rows ? `,"rows":${rows}` : ""}}\n`));
      });
    user.on("error", () => {});
    user.on("close", () => {
      for (const name of queries.keys()) if (name.startsWith(prefix) && queries.delete(name)) order({ name });
    });
  }

  await rm(path, { force: true });
  await once(createServer(serve).listen(path), "listening");
}
