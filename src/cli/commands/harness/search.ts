import { chooseSource } from "../../../agents/acp-registry/install.ts";
import { oneLine } from "../../../agents/acp-registry/untrusted-text.ts";
import { type ListedAgent, searchAgents, fetchListing } from "../../../agents/acp-registry/listing.ts";
import { type Candidate, getCandidate } from "../../../agents/acp-registry/candidates.ts";
import { readEnvConfig } from "../../../config/env/env-config.ts";
import { nearest } from "../../../text/nearest.ts";
import { formatCount } from "../../../text/words.ts";
import { table } from "../../terminal.ts";

export async function run(words: string[], flags: { registry?: string; json?: boolean }): Promise<number> {
  const { variables } = readEnvConfig();
  const { agents, unreadable } = await fetchListing(flags.registry, variables, AbortSignal.timeout(60_000));
  const query = words.flatMap((word) => word.split(/\s+/));
  const found = searchAgents(agents.map(getCandidate), query).map(toJson);
  if (unreadable > 0) {
    console.error(`Left out: ${formatCount(unreadable, "entry", "entries")} that Coppice cannot read.`);
  }

  if (flags.json) console.log(JSON.stringify({ agents: found }));
  else if (found.length > 0) console.log(formatResults(found));
  if (found.length === 0) console.error(formatNotFound(query.join(" "), agents));
  return found.length > 0 ? 0 : 1;
}

export function formatNotFound(typed: string, agents: ListedAgent[]): string {
  if (agents.length === 0) return "The registry lists no agents.";
  const ids = agents.map(({ id }) => id);
  // People type `claude` or `copilot` for `claude-acp` and `github-copilot-cli`.
  const words = ids.flatMap((id) => id.split("-"));
  const part = nearest(typed, words);
  const guess = nearest(typed, ids) ?? ids.find((id) => part !== undefined && id.split("-").includes(part));
  const hint = guess ? `Did you mean \`${guess}\`?` : "`coppice harness search` lists them all.";
  return `The registry has no agent \`${oneLine(typed)}\`. ${hint}`;
}

function toJson(agent: Candidate) {
  const { id, name, version, description, license } = agent;
  return {
    id,
    name,
    version,
    description,
    license: license ?? null,
    website: agent.website ?? agent.repository ?? null,
    type: agent.type,
    source: chooseSource(agent)?.kind ?? null,
  };
}

function formatResults(found: ReturnType<typeof toJson>[]): string {
  const rows = found.map(({ id, version, source, description }) => [
    id,
    version,
    source ?? "no build here",
    oneLine(description, 70),
  ]);
  const example = found.length === 1 ? found[0]?.id : "ID";
  return `${table([["ID", "VERSION", "FROM", "DESCRIPTION"], ...rows])}\n\nTo install one: coppice harness add ${example}`;
}
