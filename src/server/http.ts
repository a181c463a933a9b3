import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Logger } from "pino";
import { WEBHOOK_PATH } from "../web/links.ts";
import { ConfigError, errorMessage } from "../text/errors.ts";

/** GitHub sends no more than this. */
const MAX_WEBHOOK_BYTES = 25 * 2 ** 20;

type Listener = (request: IncomingMessage, response: ServerResponse) => Promise<unknown>;

/** The routes are replaced when the setup is done. */
export interface Routes {
  /** Returns nothing when the server can take work. */
  healthError(): Promise<string | undefined>;
  metrics?(): Promise<string>;
  /** The request comes with its `body` already read. A server with no secret has none. */
  webhooks?: Listener | "not set up";
  pages: Listener;
}

function sendText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(`${text}\n`);
}

/** Undefined for a body that is too large. Anyone can send one: the signature is checked only afterwards. */
function readBody(request: IncomingMessage): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("error", reject).on("end", () => resolve(Buffer.concat(chunks).toString()));
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_WEBHOOK_BYTES) return void chunks.push(chunk);
      request.pause();
      resolve(undefined);
    });
  });
}

/** Loads the pages at the first request, which saves memory and start-up time where nobody opens them. */
export function loadPagesLazily(
  open: () => Promise<{ fetch(request: Request): Response | Promise<Response> }>,
): Listener {
  const load = async () => {
    const [{ getRequestListener }, pages] = await Promise.all([import("@hono/node-server"), open()]);
    return getRequestListener((request) => pages.fetch(request), { overrideGlobalObjects: false });
  };
  let loaded: ReturnType<typeof load> | undefined;
  return async (request, response) => (await (loaded ??= load()))(request, response);
}

async function route(routes: Routes, request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const path = request.url?.split("?")[0];
  if (path === "/healthz") {
    const problem = await routes.healthError();
    return sendText(response, problem ? 503 : 200, problem ?? "ok");
  }
  if (path === "/metrics" && routes.metrics) {
    const text = await routes.metrics();
    return response.writeHead(200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" }).end(text);
  }
  if (path !== WEBHOOK_PATH) return routes.pages(request, response);
  if (!routes.webhooks) return sendText(response, 404, "This Coppice takes no webhooks.");
  if (routes.webhooks === "not set up") return sendText(response, 503, "Coppice is not set up yet.");
  const body = await readBody(request);
  if (body === undefined)
    return sendText(response.setHeader("connection", "close"), 413, "A webhook has at most 25 MB.");
  return routes.webhooks(Object.assign(request, { body }), response);
}

export type Server = Awaited<ReturnType<typeof serve>>;

export async function serve(routes: Routes, { host, port }: { host: string; port: number }, log: Logger) {
  const server = createServer((request, response) => {
    route(routes, request, response).catch((error: unknown) => {
      log.error({ err: error }, "A request failed");
      response.destroy();
    });
  });
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    throw new ConfigError(
      `Cannot listen on ${host}:${port} (${errorMessage(error)}). Set another PORT or HOST, and change PUBLIC_URL too if it names this one.`,
    );
  });
  const address = server.address();
  return {
    url: buildLocalUrl(host, typeof address === "object" && address ? address.port : port),
    switchTo: (next: Routes) => void (routes = next),
    /** Webhooks that are being stored get a moment to be answered. */
    async close(): Promise<void> {
      const timer = setTimeout(() => server.closeAllConnections(), 2000);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
    },
  };
}

/** An address that a browser on this machine can open. */
function buildLocalUrl(host: string, port: number): string {
  const reachable = host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host;
  return `http://${reachable.includes(":") ? `[${reachable}]` : reachable}:${port}`;
}
