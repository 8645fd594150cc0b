// Sends the heaviest requests of one kind that a free key may: 20 at once, then as many as its rate allows.
// A process of its own, so that reading large responses does not delay the measured caller.
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { COMMON_WORDS, TOPICS } from "../data/documents.ts";

const BURST = 20;
const PER_SECOND = 10;

const repeat = (count: number, field: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => `a${index}: ${field(index)}`).join(" ");
const wordAt = (index: number) => COMMON_WORDS[index % COMMON_WORDS.length];
const COUNTS = "totalCount counts { statuses { count } regions { count } topics { count } sources { count } }";

const BODIES = {
  "long filters": (sent: number) => ({
    query: `query ($topics: [String!]) { subsidies(filter: { topics: $topics }) { ${COUNTS} } }`,
    variables: { topics: [...TOPICS, ...Array.from({ length: 9_900 }, (_, index) => `t${sent}-${index}`)] },
  }),
  counts: () => ({ query: `{ ${repeat(9, (index) => `subsidies(q: "${wordAt(index)}", first: 0) { ${COUNTS} }`)} }` }),
  "large responses": (sent: number) => ({
    query: `query ($q: String) { subsidies(q: $q, first: 1000) { nodes { ${repeat(60, () => "description")} } } }`,
    variables: { q: wordAt(sent) },
  }),
  "new queries": (sent: number) => ({
    query: `{ ${repeat(99, () => `subsidy(id: "${sent}") { ...F }`)} } fragment F on Subsidy {
      id title description status issuer regions topics url version createdAt updatedAt instrumentType
      titles { en nl fr de all } applicationWindow { opensAt closesAt deadlines }
      funding { amountMin amountMax budgetTotal rateMax currency } eligibility { rules { key field operator value text } } }`,
  }),
};

export type HeavyKind = keyof typeof BODIES;

const [url = "", key, kind, seconds] = process.argv.slice(2);
const headers = { "content-type": "application/json", authorization: `Bearer ${key}` };
const statuses: Record<string, number> = {};
let open = 0;

function send(sent: number) {
  open++;
  const outgoing = request(url, { method: "POST", headers }, (response) => {
    let ending = "";
    response.on("data", (chunk: Buffer) => {
      ending = chunk.subarray(-200).toString();
    });
    response.on("end", () => {
      open--;
      const outcome = /"code":"(\w+)"/.exec(ending)?.[1] ?? "served";
      statuses[outcome] = (statuses[outcome] ?? 0) + 1;
    });
  });
  outgoing.end(JSON.stringify(BODIES[kind as HeavyKind](sent)));
}

for (let sent = 0; sent < BURST + Number(seconds) * PER_SECOND; sent++) {
  send(process.pid * 1_000 + sent);
  if (sent >= BURST) await sleep(1_000 / PER_SECOND);
}
// On one connection, the first of the heaviest requests may take longer than the whole load.
while (Object.keys(statuses).every((outcome) => outcome === "RATE_LIMITED") && open) await sleep(100);
console.log(JSON.stringify(statuses));
process.exit();
