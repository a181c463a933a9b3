import { text } from "node:stream/consumers";
import { z } from "zod";
import type { EnvVars } from "../../sandbox/contract.ts";
import { describeError, download, formatUrl, isHttpUrl } from "../../sandbox/network/download.ts";
import { ConfigError } from "../../text/errors.ts";
import { tryParseJson } from "../lines.ts";
import { oneLine } from "./untrusted-text.ts";

const PUBLIC_REGISTRY = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json";
const MAX_BYTES = 16 * 2 ** 20;
const OVERRIDE = "--registry or COPPICE_ACP_REGISTRY";

const displayText = z.string().transform((value) => oneLine(value));
/** Text for server.yml or a command line is refused, and not cleaned, if it has invisible characters. */
const literal = z.string().regex(/^[^\p{C}\p{Zl}\p{Zp}]{0,2000}$/u);
const start = {
  args: z.array(literal).default([]),
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), literal).default({}),
};
const fromPackage = z.object({ package: literal, ...start });
const fromArchive = z.object({
  archive: z.url({ protocol: /^https?$/ }),
  sha256: z.hash("sha256").optional(),
  cmd: literal,
  ...start,
});

const agentSchema = z.object({
  id: z.string().regex(/^[a-z][a-z\d-]{0,63}$/),
  name: displayText,
  version: z.string().regex(/^\d[\w.+-]{0,63}$/),
  description: displayText.default(""),
  license: displayText.optional(),
  website: displayText.optional(),
  repository: displayText.optional(),
  distribution: z.object({
    binary: z.record(z.string(), fromArchive).optional(),
    npx: fromPackage.optional(),
    uvx: fromPackage.optional(),
  }),
});

const listingSchema = z.object({ agents: z.array(z.unknown()) });

export type ListedAgent = z.output<typeof agentSchema>;
export type Archive = z.output<typeof fromArchive>;

/** The agents of the ACP registry, with text that is safe to print. `unreadable` counts entries in another format. */
export async function fetchListing(chosen: string | undefined, env: EnvVars, signal: AbortSignal) {
  const address = chosen ?? env.COPPICE_ACP_REGISTRY ?? PUBLIC_REGISTRY;
  if (!isHttpUrl(address)) {
    throw new ConfigError(`${OVERRIDE} must be the http or https URL of a registry.json.`);
  }
  const url = new URL(address);
  const body = await text(download(url, { env, signal, maxBytes: MAX_BYTES })).catch((error: unknown) => {
    throw new ConfigError(
      `The registry at ${formatUrl(url)} cannot be read: ${oneLine(describeError(error))}. Check the network and HTTPS_PROXY, or name a copy with ${OVERRIDE}.`,
    );
  });

  const entries = listingSchema.safeParse(tryParseJson(body)).data?.agents;
  if (!entries) {
    throw new ConfigError(
      `${formatUrl(url)} is not an ACP registry, which is JSON with a list of \`agents\`. Check ${OVERRIDE}.`,
    );
  }
  const agents = entries.flatMap((entry) => agentSchema.safeParse(entry).data ?? []);
  return { url, agents, unreadable: entries.length - agents.length };
}

/** The agents that match every word. Those that match in their name come first. */
export function searchAgents<Agent extends ListedAgent>(agents: Agent[], words: string[]): Agent[] {
  const matches = (where: string) => words.every((word) => where.toLowerCase().includes(word.toLowerCase()));
  const rank = ({ id, name }: ListedAgent) => (matches(`${id} ${name}`) ? 0 : 1);
  return agents
    .filter(({ id, name, description }) => matches(`${id} ${name} ${description}`))
    .toSorted((a, b) => rank(a) - rank(b) || a.id.localeCompare(b.id));
}
