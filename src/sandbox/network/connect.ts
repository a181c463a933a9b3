import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import type { EnvVars } from "../contract.ts";
import { type AllowedDestination, isLoopback } from "./allow-list.ts";

/** The proxy through which this machine reaches a host, if it has one. */
export function getUpstreamProxy(host: string, secure: boolean, env: EnvVars): URL | undefined {
  const proxy = secure ? env.https_proxy || env.HTTPS_PROXY : env.http_proxy || env.HTTP_PROXY;
  if (!proxy || isLoopback(host)) return undefined;
  const exempt = (env.no_proxy || env.NO_PROXY || "")
    .split(/[\s,]+/)
    .map((entry) => entry.toLowerCase().replace(/^\*?\./, ""))
    .some((entry) => entry === "*" || (entry !== "" && `.${host}`.endsWith(`.${entry}`)));
  return exempt ? undefined : new URL(proxy.includes("://") ? proxy : `http://${proxy}`);
}

/** The user and password of a URL, as a header. */
export function buildBasicAuth(header: string, { username, password }: URL): Record<string, string> {
  if (!username) return {};
  const pair = Buffer.from(decodeURIComponent(`${username}:${password}`));
  return { [header]: `Basic ${pair.toString("base64")}` };
}

export const buildProxyHeaders = (proxy: URL) => buildBasicAuth("proxy-authorization", proxy);

/** Socket options that replace the DNS lookup, if `addresses` is given. */
export const pinAddresses = (
  addresses: AllowedDestination["addresses"],
): { autoSelectFamily: true; lookup?: LookupFunction } => ({
  autoSelectFamily: true,
  lookup: addresses && ((_host, _options, answer) => answer(null, addresses)),
});

/** Opens a TCP connection, through this machine's own proxy if it has one. */
export async function connectTo(destination: AllowedDestination, env: EnvVars, signal: AbortSignal) {
  const proxy = getUpstreamProxy(destination.host, true, env);
  return proxy ? tunnel(proxy, destination, signal) : connectDirectly(destination, signal);
}

export async function connectDirectly({ host, port, addresses }: AllowedDestination, signal: AbortSignal) {
  const socket = connect({ host, port, signal, ...pinAddresses(addresses) });
  await once(socket, "connect");
  return socket;
}

function tunnel(proxy: URL, { host, port }: AllowedDestination, signal: AbortSignal): Promise<Socket> {
  const path = `${host}:${port}`;
  const options = { method: "CONNECT", path, headers: { host: path, ...buildProxyHeaders(proxy) }, signal };
  return new Promise((resolve, reject) => {
    (proxy.protocol === "https:" ? https : http)
      .request(proxy.origin, options)
      .on("connect", ({ statusCode }, socket, head) => {
        if (statusCode === 200) {
          socket.unshift(head);
          return resolve(socket);
        }
        socket.destroy();
        reject(new Error(`this machine's proxy answered ${statusCode}`));
      })
      .on("error", reject)
      .end();
  });
}

/** TLS does not allow an IP address as the server name. */
export const startTls = (socket: Socket, host: string) =>
  connectTls({ socket, host, servername: isIP(host) ? undefined : host });
