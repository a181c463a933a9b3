import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import type * as Undici from "undici";
import { ConfigError, tryOrUndefined } from "../../text/errors.ts";
import type { EnvVars } from "../contract.ts";
import { type AllowedDestination, isLoopback } from "./allow-list.ts";

/** The machine's proxy for https, or for plain http. The error never shows the value, which can hold a password. */
export function readProxy(secure: boolean, env: EnvVars): URL | undefined {
  const name = (secure ? ["https_proxy", "HTTPS_PROXY"] : ["http_proxy", "HTTP_PROXY"]).find((one) =>
    env[one]?.trim(),
  );
  const value = name && env[name]?.trim();
  if (!value) return undefined;
  const proxy = tryOrUndefined(() => new URL(value.includes("://") ? value : `http://${value}`));
  // With a `#` or a `/` in the password, the user's name would be taken for the host.
  const isWhole = proxy && !(proxy.pathname + proxy.search + proxy.hash).includes("@");
  if (isWhole && /^https?:$/.test(proxy.protocol) && tryOrUndefined(() => buildProxyHeaders(proxy)))
    return proxy;
  throw new ConfigError(
    `${name} is not the address of an HTTP proxy. Write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, and percent-encode special characters in the password, such as %23 for #.`,
  );
}

/** The proxy through which this machine reaches a host, if it has one. */
export function getUpstreamProxy(host: string, secure: boolean, env: EnvVars): URL | undefined {
  if (isLoopback(host) || host === "[::1]") return undefined;
  const exempt = (env.no_proxy || env.NO_PROXY || "")
    .split(/[\s,]+/)
    .map((entry) => entry.toLowerCase().replace(/^\*?\./, ""))
    .some((entry) => entry === "*" || (entry !== "" && `.${host}`.endsWith(`.${entry}`)));
  return exempt ? undefined : readProxy(secure, env);
}

/** The user and password of a URL, as a header. */
export function buildBasicAuth(header: string, { username, password }: URL): Record<string, string> {
  if (!username) return {};
  const pair = Buffer.from(decodeURIComponent(`${username}:${password}`));
  return { [header]: `Basic ${pair.toString("base64")}` };
}

export const buildProxyHeaders = (proxy: URL) => buildBasicAuth("proxy-authorization", proxy);

/** Plain http gets no tunnel, since most proxies allow one only to port 443. */
export const createProxyAgent = ({ ProxyAgent }: Pick<typeof Undici, "ProxyAgent">, proxy: URL) =>
  new ProxyAgent({ uri: proxy.origin, headers: buildProxyHeaders(proxy), proxyTunnel: false });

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
