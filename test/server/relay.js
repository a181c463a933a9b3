import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A smee channel: it parses what is posted to it, and passes that on with its headers to whoever listens. */
export async function startRelay() {
  const listeners = new Set();
  const send = (text) => listeners.forEach((reply) => reply.write(`data: ${text}\n\n`));
  const server = createServer(async (request, reply) => {
    if (request.method === "POST") {
      send(
        JSON.stringify({ ...request.headers, body: await json(request), query: {}, timestamp: Date.now() }),
      );
      return reply.end();
    }
    reply.writeHead(200, { "content-type": "text/event-stream" }).write("event: ready\ndata: {}\n\n");
    listeners.add(reply.on("close", () => listeners.delete(reply)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/channel`,
    listeners,
    send,
    close: () => {
      server.close();
      server.closeAllConnections();
    },
  };
}
