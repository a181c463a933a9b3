import http, { type IncomingHttpHeaders, type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import { pipeline, type Readable } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { EnvVars } from "../../sandbox/contract.ts";
import { connectTo, getUpstreamProxy, startTls } from "../../sandbox/network/connect.ts";

interface PostRequest {
  url: URL;
  headers: OutgoingHttpHeaders;
  body: Buffer;
  signal: AbortSignal;
  /** Called once all of the request has left this machine. */
  onSent?(this: void): void;
  /** Called whenever a part of the response arrives. */
  onData?(this: void): void;
}

export interface PostResponse {
  status: number;
  headers: IncomingHttpHeaders;
  /** Decompressed text. */
  body: Readable;
}

/**
 * Uses this machine's proxy for HTTPS, and follows no redirect. It is built on `node:http` because billing needs
 * `onSent`, and because undici would add about 16 MB to every worker.
 */
export async function post(
  { url, headers, body, signal, onSent, onData }: PostRequest,
  env: EnvVars,
): Promise<PostResponse> {
  signal.throwIfAborted();
  const request = (url.protocol === "https:" ? https : http).request(url, {
    method: "POST",
    headers: { ...headers, "accept-encoding": "identity", "content-length": body.length },
    signal,
    ...(await tunnelTo(url, env, signal)),
  });
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request.on("response", resolve).on("error", reject).end(body, onSent);
  });
  if (onData) {
    const { socket } = response;
    onData();
    // A listener on the response itself would start it flowing, before the caller reads it.
    socket.on("data", onData);
    response.once("close", () => socket.off("data", onData));
  }
  return {
    status: response.statusCode ?? 502,
    headers: response.headers,
    body: decompress(response).setEncoding("utf8"),
  };
}

/** The first `maxLength` characters of a body, or as many as arrived. */
export async function readStart(body: Readable, maxLength: number): Promise<string> {
  let text = "";
  try {
    for await (const chunk of body) {
      text += String(chunk);
      if (text.length >= maxLength) break;
    }
  } catch {
    // The status code is enough.
  }
  return text.slice(0, maxLength);
}

function decompress(response: IncomingMessage): Readable {
  const encoding = response.headers["content-encoding"] ?? "identity";
  if (encoding === "identity") return response;
  return pipeline(response, encoding === "br" ? createBrotliDecompress() : createUnzip(), () => {});
}

async function tunnelTo(url: URL, env: EnvVars, signal: AbortSignal): Promise<http.RequestOptions> {
  const host = url.hostname;
  if (url.protocol !== "https:" || !getUpstreamProxy(host, true, env)) return {};
  const socket = await connectTo({ host, port: Number(url.port || 443) }, env, signal);
  return { defaultPort: 443, createConnection: () => startTls(socket, host) };
}
