import { lookup } from "node:dns/promises";
import { posix } from "node:path";
import { type AllowedDestination, AllowList, isPrivate } from "../../sandbox/network/allow-list.ts";
import { getUpstreamProxy } from "../../sandbox/network/connect.ts";
import type { Remote, Sources } from "../contract.ts";

/** A permanent failure. The message is a clause that says why. */
export class RefusedError extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

export interface Origin extends Remote {
  /** Names its mirror. It differs with and without a token, so a caller with none never sees private objects. */
  key: string;
  /** `network.allow` of server.yml. Set only for a host other than GitHub. */
  allow?: string[];
}

/** Reads `git@host:path` too, and a path that starts with `./` or `../` as git does: from the parent's URL. */
export function parseAddress(address: string, parent: string): URL | undefined {
  const relative = /^\.\.?\//.test(address) && URL.canParse(parent) && new URL(parent);
  if (relative) return new URL(relative.origin + posix.join(relative.pathname, address));
  const full = address.includes("://") ? address : address.replace(/^([^/:]+):\/?/, "ssh://$1/");
  return URL.canParse(full) ? new URL(full) : undefined;
}

/** The `owner/name` that an address stands for, if it is on the GitHub of `repoUrl`. */
export function nameOnSameGitHub(address: string, repoUrl: string, parent = repoUrl): string | undefined {
  const [url, own] = [parseAddress(address, parent), parseAddress(repoUrl, repoUrl)];
  if (!url || !own) return undefined;
  const same = /^https?:$/.test(url.protocol)
    ? [own.host, `www.${own.host}`].includes(url.host)
    : /^((git\+)?ssh|git):$/.test(url.protocol) &&
      [own.hostname, `ssh.${own.hostname}`].includes(url.hostname.toLowerCase());
  return same ? /^\/([\w-]+\/[\w.-]+?)(\.git)?\/*$/.exec(url.pathname)?.[1] : undefined;
}

/** The worker itself connects, so a private address is refused even for a host that the operator has named. */
export async function requireAllowed(url: URL, allow: string[]): Promise<AllowedDestination> {
  if (url.protocol !== "https:")
    throw new RefusedError("a host other than this GitHub is reached only over https");
  const { hostname: host } = url;
  const port = Number(url.port || 443);
  if (!(await new AllowList(allow).check({ host, port })))
    throw new RefusedError(
      `network.allow of server.yml does not list ${url.host}, or it has a private address`,
    );
  const addresses = await lookup(host, { all: true }).catch((error: unknown) => {
    // Behind a proxy, only the proxy may be able to look names up.
    if (!getUpstreamProxy(host, true, process.env)) throw error;
    return undefined;
  });
  if (addresses?.some(({ address }) => isPrivate(address)))
    throw new RefusedError(`${host} has a private address`);
  return { host, port, addresses };
}

/** Where an address that the repository at `parent` names may be fetched from, and with which token. */
export async function resolveOrigin(sources: Sources, address: string, parent: string): Promise<Origin> {
  const repoUrl = sources.remote.url;
  const name = nameOnSameGitHub(address, repoUrl, parent);
  if (name) {
    const url = new URL(`/${name}.git`, repoUrl).href;
    const access = await sources.fetchSiblingToken(name);
    return access ? { url, key: `id ${access.id}`, withToken: access.withToken } : { url, key: url };
  }
  const url = parseAddress(address, parent);
  if (!url) throw new RefusedError("its URL is neither on this GitHub nor an https one");
  const { host, port, addresses = [] } = await requireAllowed(url, sources.allow);
  const pinned = addresses.map(({ address: one, family }) => (family === 6 ? `[${one}]` : one)).join(",");
  const settings = {
    "http.followRedirects": "false",
    ...(pinned && { "http.curloptResolve": `${host}:${port}:${pinned}` }),
  };
  const plain = url.origin + url.pathname;
  return { url: plain, key: plain, settings, allow: sources.allow };
}
