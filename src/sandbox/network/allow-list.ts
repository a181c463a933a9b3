import { lookup } from "node:dns/promises";
import { BlockList } from "node:net";

interface Destination {
  host: string;
  port: number;
}

/** A destination that may be reached. With `addresses`, only at those, so that DNS cannot change its answer. */
export interface AllowedDestination extends Destination {
  addresses?: { address: string; family: number }[];
}

/** More entries, for a client whose `User-Agent` is given. Finding them may take a request of the worker's. */
export type HostFinder = (userAgent: string) => Promise<string[]>;

const WEB_PORTS = [80, 443];

const PRIVATE = new BlockList();
for (const range of [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "224.0.0.0/3",
  "::/96",
  "64:ff9b:1::/48",
  "fc00::/7",
  "fe80::/9",
  "ff00::/8",
]) {
  const [network = "", bits] = range.split("/");
  PRIVATE.addSubnet(network, Number(bits), network.includes(":") ? "ipv6" : "ipv4");
}

export function isPrivate(address: string): boolean {
  return PRIVATE.check(address, address.includes(":") ? "ipv6" : "ipv4");
}

export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "127.0.0.1";
}

/** Entries are `host`, `*.host` and either with `:port`. Without a port, an entry is for the web's two. */
export class AllowList {
  readonly #entries: { pattern: string; ports: number[] }[];
  readonly #hostFinders: HostFinder[];

  constructor(entries: string[], hostFinders: HostFinder[] = []) {
    this.#hostFinders = hostFinders;
    this.#entries = entries.map((entry) => {
      const [pattern = "", port] = entry.toLowerCase().split(":");
      return { pattern, ports: port ? [Number(port)] : WEB_PORTS };
    });
  }

  async check(destination: Destination, userAgent = ""): Promise<AllowedDestination | undefined> {
    const listed = await this.#match(destination);
    if (listed) return listed;
    const more = await Promise.all(this.#hostFinders.map((find) => find(userAgent)));
    return new AllowList(more.flat()).#match(destination);
  }

  /** A name is resolved only once it has matched, since a DNS query could carry data out. */
  async #match(destination: Destination): Promise<AllowedDestination | undefined> {
    const { host, port } = destination;
    const patterns = this.#entries.filter(({ ports }) => ports.includes(port)).map(({ pattern }) => pattern);
    if (patterns.includes(host)) return destination;
    if (!patterns.some((pattern) => pattern.startsWith("*.") && host.endsWith(pattern.slice(1)))) {
      return undefined;
    }
    // The operator vouches for a host that they name, but not for every name under a wildcard.
    const addresses = await lookup(host, { all: true });
    return addresses.some(({ address }) => isPrivate(address)) ? undefined : { ...destination, addresses };
  }

  getLoopbackEntries(): Destination[] {
    return this.#entries
      .filter(({ pattern }) => isLoopback(pattern))
      .flatMap(({ pattern, ports }) => ports.map((port) => ({ host: pattern, port })));
  }
}
