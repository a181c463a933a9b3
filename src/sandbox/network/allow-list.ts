import { lookup } from "node:dns/promises";
import { BlockList } from "node:net";

interface Destination {
  host: string;
  port: number;
}

/** If `addresses` is set, connect only to those, so that DNS cannot give another answer later. */
export interface AllowedDestination extends Destination {
  addresses?: { address: string; family: number }[];
}

/** Finds more entries for a client, by its `User-Agent`. The worker may have to make a request for that. */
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

/** An entry is `host` or `*.host`, with an optional `:port`. The default ports are 80 and 443. */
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
    // The operator trusts a host that they name, but not every name under a wildcard.
    const addresses = await lookup(host, { all: true });
    return addresses.some(({ address }) => isPrivate(address)) ? undefined : { ...destination, addresses };
  }

  getLoopbackEntries(): Destination[] {
    return this.#entries
      .filter(({ pattern }) => isLoopback(pattern))
      .flatMap(({ pattern, ports }) => ports.map((port) => ({ host: pattern, port })));
  }
}
