import { once } from "node:events";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import { type Duplex, pipeline } from "node:stream";
import { errorMessage } from "../../text/errors.ts";
import type { EnvVars } from "../contract.ts";
import type { AllowList } from "./allow-list.ts";
import { buildProxyHeaders, connectDirectly, connectTo, getUpstreamProxy } from "./connect.ts";

const MAX_REFUSED_HOSTS = 20;
/** Each costs the worker two descriptors. */
const MAX_CONNECTIONS = 512;

export interface Proxy {
  refusedHosts(): string[];
  close(): void;
}

class RefusedError extends Error {}

/** An HTTP proxy on a unix socket, for one launch. It is that launch's only way out. */
export async function startProxy(socketPath: string, list: AllowList, env: EnvVars): Promise<Proxy> {
  const refused = new Set<string>();
  const clients = new Set<Duplex>();

  async function checkAllowed({ headers }: IncomingMessage, url: URL, defaultPort: number) {
    const destination = { host: url.hostname.replace(/\.$/, ""), port: Number(url.port || defaultPort) };
    const allowed = await list.check(destination, headers["user-agent"]);
    if (allowed) return allowed;
    const name = [80, 443].includes(destination.port) ? destination.host : url.host;
    // These names are shown to people, and a URL's host may contain Markdown syntax.
    if (refused.size < MAX_REFUSED_HOSTS && /^[\w.:[\]-]{1,260}$/.test(name)) refused.add(name);
    throw new RefusedError(
      `Coppice's sandbox does not allow ${name}. Add it to network.allow in server.yml.`,
    );
  }

  async function tunnel(request: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const signal = abortOnClose(client);
    const allowed = await checkAllowed(request, new URL(`https://${request.url}`), 443);
    const upstream = await connectTo(allowed, env, signal);
    client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    upstream.write(head);
    // `pipeline` would drop what the client has not yet read when the host disconnects.
    upstream.on("error", () => client.destroy()).pipe(client);
    client.on("close", () => upstream.destroy()).pipe(upstream);
    // A socket that nobody reads never reports its end.
    upstream.on("close", () => client.resume());
  }

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const signal = abortOnClose(response);
    const url = new URL(request.url ?? "");
    if (url.protocol !== "http:") throw new Error("this proxy takes http: URLs and CONNECT");
    const allowed = await checkAllowed(request, url, 80);
    const { method } = request;
    const headers = { ...request.headers, host: url.host, connection: "close" };
    const proxy = getUpstreamProxy(allowed.host, false, env);
    const socket = proxy ? undefined : await connectDirectly(allowed, signal);
    const path = url.pathname + url.search;
    const outgoing = proxy
      ? (proxy.protocol === "https:" ? https : http).request(proxy.origin, {
          method,
          path: url.origin + path,
          headers: { ...headers, ...buildProxyHeaders(proxy) },
          signal,
        })
      : http.request({ method, path, headers, createConnection: () => socket });
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      request.pipe(outgoing.on("response", resolve).on("error", reject));
    });
    response.writeHead(answer.statusCode ?? 502, answer.headers);
    pipeline(answer, response, () => {});
  }

  const server = http.createServer({ requestTimeout: 0 }, (request, response) => {
    forward(request, response).catch((error: unknown) => {
      const { status, text } = toHttpError(error);
      response.statusCode = status;
      response.end(text);
    });
  });
  server.on("connect", (request, client, head) => {
    client.on("error", () => client.destroy());
    tunnel(request, client, head).catch((error: unknown) => {
      const { status, text } = toHttpError(error);
      client
        .resume()
        .end(`HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\nconnection: close\r\n\r\n${text}`);
    });
  });
  server.on("connection", (client) => clients.add(client.on("close", () => clients.delete(client))));
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(socketPath), "listening");

  return {
    refusedHosts: () => [...refused],
    close() {
      server.close();
      for (const client of clients) client.destroy();
    },
  };
}

function abortOnClose(stream: Duplex | ServerResponse): AbortSignal {
  const controller = new AbortController();
  stream.once("close", () => controller.abort());
  return controller.signal;
}

function toHttpError(error: unknown): { status: number; text: string } {
  if (error instanceof RefusedError) return { status: 403, text: `${error.message}\n` };
  return { status: 502, text: `Coppice's proxy could not pass the request on: ${errorMessage(error)}\n` };
}
