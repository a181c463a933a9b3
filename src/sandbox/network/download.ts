import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import type { EnvVars } from "../contract.ts";
import { connectTo, buildProxyHeaders, getUpstreamProxy, startTls } from "./connect.ts";

const MAX_REDIRECTS = 8;
const IDLE_TIMEOUT_MS = 60_000;
const HEADERS = { "user-agent": "coppice" };

export interface DownloadOptions {
  env: EnvVars;
  signal: AbortSignal;
  maxBytes: number;
}

export class TooLargeError extends Error {}

/** The body of a URL, by way of this machine's proxy if it has one. An error's message is a clause for people. */
export async function* download(
  url: URL,
  { env, signal, maxBytes }: DownloadOptions,
): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of await followRedirects(url, env, signal)) {
    if (!Buffer.isBuffer(chunk)) throw new Error("its answer was not bytes");
    bytes += chunk.length;
    if (bytes > maxBytes) throw new TooLargeError("its answer is too large");
    yield chunk;
  }
}

/** A URL may hold a password or a token, which no message repeats. */
export const formatUrl = (url: URL) => url.origin + url.pathname;

export const describeError = (error: unknown): string =>
  error instanceof AggregateError
    ? describeError(error.errors[0])
    : error instanceof Error
      ? error.message
      : String(error);

/** What began over TLS stays on it. */
export const keepsTls = (from: URL, to: URL) => ["https:", from.protocol].includes(to.protocol);

async function followRedirects(first: URL, env: EnvVars, signal: AbortSignal): Promise<IncomingMessage> {
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await get(url, env, signal);
    const { statusCode = 0, headers } = response;
    if (statusCode === 200) return response;
    response.destroy();
    if (statusCode < 300 || statusCode > 399 || !headers.location)
      throw new Error(`it answered ${statusCode}`);
    const next = new URL(headers.location, url);
    if (!keepsTls(url, next)) throw new Error("it redirects to an address that is not https");
    url = next;
  }
  throw new Error("it redirects too often");
}

async function get(url: URL, env: EnvVars, signal: AbortSignal): Promise<IncomingMessage> {
  const request = await open(url, env, signal);
  return new Promise((resolve, reject) => {
    request
      .setTimeout(IDLE_TIMEOUT_MS, () => request.destroy(new Error("it stopped answering")))
      .on("response", resolve)
      .on("error", reject);
    request.end();
  });
}

async function open(url: URL, env: EnvVars, signal: AbortSignal): Promise<http.ClientRequest> {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (url.protocol === "https:") {
    const socket = await connectTo({ host, port: Number(url.port || 443) }, env, signal);
    const secure = startTls(socket, host);
    secure.setTimeout(IDLE_TIMEOUT_MS, () => secure.destroy(new Error("it stopped answering")));
    await once(secure, "secureConnect");
    const headers = { ...HEADERS, host: url.host };
    return https.request(url, { headers, signal, createConnection: () => secure });
  }
  const proxy = getUpstreamProxy(host, false, env);
  if (!proxy) return http.request(url, { headers: HEADERS, signal });
  return (proxy.protocol === "https:" ? https : http).request(proxy.origin, {
    path: url.origin + url.pathname + url.search,
    headers: { ...HEADERS, host: url.host, ...buildProxyHeaders(proxy) },
    signal,
  });
}
