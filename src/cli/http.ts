import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createNodeMiddleware } from "@octokit/webhooks";
import type { Logger } from "pino";
import type { App } from "../app.ts";
import { ConfigError } from "../config/error.ts";

export const WEBHOOK_PATH = "/api/github/webhooks";
/** GitHub sends no more than this. */
const LARGEST_WEBHOOK = 25 * 2 ** 20;
/** The middleware acknowledges a webhook that is still being stored once this has passed, so it must never pass. */
const NEVER = 2 ** 31 - 1;

function answer(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(`${text}\n`);
}

/** A body is read whole before its signature can be checked, so anyone can send one. Nothing when it is too large. */
async function bodyOf(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > LARGEST_WEBHOOK) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

export async function serve(app: App, { host, port }: { host: string; port: number }, log: Logger) {
  const webhooks = createNodeMiddleware(app.probot.webhooks, { path: WEBHOOK_PATH, timeout: NEVER, log });

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = request.url?.split("?")[0];
    if (path === "/healthz") {
      return (await app.isHealthy())
        ? answer(response, 200, "ok")
        : answer(response, 503, "Coppice is stopping, or Redis does not answer.");
    }
    if (path !== WEBHOOK_PATH)
      return answer(response, 404, `Coppice takes webhooks at ${WEBHOOK_PATH}, and answers /healthz.`);
    const body = await bodyOf(request);
    if (body === undefined)
      return answer(response.setHeader("connection", "close"), 413, "A webhook has at most 25 MB.");
    await webhooks(Object.assign(request, { body }), response);
  }

  const server = createServer((request, response) => {
    route(request, response).catch((error: unknown) => {
      log.error({ err: error }, "A request failed");
      response.destroy();
    });
  });
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    throw new ConfigError([
      `Cannot listen on ${host}:${port} (${error instanceof Error ? error.message : ""}). Set another PORT or HOST.`,
    ]);
  });
  const address = server.address();
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${typeof address === "object" ? address?.port : port}`,
    /** Webhooks that are being stored get a moment to be answered. */
    async close(): Promise<void> {
      const timer = setTimeout(() => server.closeAllConnections(), 2000);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
    },
  };
}
