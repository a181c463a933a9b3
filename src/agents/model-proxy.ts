import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { connect } from "node:tls";
import type { Environment } from "../sandbox/contract.ts";
import { dial, upstreamProxy } from "../sandbox/dial.ts";

export interface Provider {
  url: URL;
  /** The paths that take a POST. Nothing else is passed on, so the key manages no files and no account. */
  routes: string[];
  /** The header that carries the real key. */
  credential: Record<string, string>;
}

export interface ModelProxy {
  socket: string;
  /** Stands in for the key. It is good for this proxy alone. */
  token: string;
  close(): Promise<void>;
}

const MOST_CONNECTIONS = 128;

/** Holds the model's key for one run, so that the key never enters the sandbox. */
export async function startModelProxy(provider: Provider, env: Environment): Promise<ModelProxy> {
  const token = `coppice-${randomUUID()}`;

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { authorization, "x-api-key": key, host: _host, ...headers } = request.headers;
    if (key !== token && authorization !== `Bearer ${token}`) {
      return refuse(response, 401, "Coppice's model proxy does not know this token.");
    }
    const { pathname, search } = new URL(request.url ?? "", "http://proxy");
    if (request.method !== "POST" || !provider.routes.includes(pathname)) {
      return refuse(
        response,
        404,
        `Coppice's model proxy passes only POST ${provider.routes.join(" and ")}.`,
      );
    }

    const controller = new AbortController();
    response.once("close", () => controller.abort());
    const url = new URL(provider.url.href.replace(/\/$/, "") + pathname + search);
    const outgoing = (url.protocol === "https:" ? https : http).request(url, {
      method: "POST",
      headers: { ...headers, ...provider.credential },
      signal: controller.signal,
      ...(await tunnelTo(url, env, controller.signal)),
    });
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      request.pipe(outgoing.on("response", resolve).on("error", reject));
    });
    response.writeHead(answer.statusCode ?? 502, answer.headers);
    pipeline(answer, response, () => {});
  }

  const server = http.createServer((request, response) => {
    forward(request, response).catch((error: unknown) => {
      const cause = error instanceof Error ? error.message : String(error);
      refuse(response, 502, `Coppice could not reach the model's API: ${cause}`);
    });
  });
  server.maxConnections = MOST_CONNECTIONS;
  const folder = await mkdtemp(join(tmpdir(), "coppice-model-"));
  const socket = join(folder, "model.sock");
  await once(server.listen(socket), "listening");

  return {
    socket,
    token,
    async close() {
      server.close().closeAllConnections();
      await rm(folder, { recursive: true, force: true });
    },
  };
}

async function tunnelTo(url: URL, env: Environment, signal: AbortSignal): Promise<http.RequestOptions> {
  const host = url.hostname;
  if (url.protocol !== "https:" || !upstreamProxy(host, true, env)) return {};
  const socket = await dial({ host, port: Number(url.port || 443) }, env, signal);
  return { defaultPort: 443, createConnection: () => connect({ socket, host, servername: host }) };
}

function refuse(response: ServerResponse, status: number, message: string): void {
  response.statusCode = status;
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ type: "error", error: { type: "api_error", message } }));
}
