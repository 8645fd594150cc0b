// Prints the matches that a saved search's webhook posts. Usage: node receive-webhook.mjs PORT SECRET
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";

const [port, secret] = process.argv.slice(2);
const webhook = new Webhook(secret);

createServer(async (request, response) => {
  try {
    const { data } = webhook.verify(await text(request), request.headers);
    console.log(`${data.kind} ${data.subjectId}: ${data.summary?.title.en}`);
    response.writeHead(204).end();
  } catch (error) {
    response.writeHead(400).end(error.message);
  }
}).listen(port, "127.0.0.1", () => console.log(`Listening on port ${port}`));
