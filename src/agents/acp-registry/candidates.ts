import type { HarnessEntry } from "../../config/schema/harnesses.ts";
import { DRIVERS } from "../harnesses.ts";
import type { ListedAgent } from "./listing.ts";

type Type = HarnessEntry["type"];

/** By registry id. `adapts`: the registry lists an ACP adapter for this npm package, which Coppice runs directly. */
const KNOWN_AGENTS = new Map<string, { type: Type; adapts?: string }>([
  ["opencode", { type: "opencode" }],
  ["gemini", { type: "gemini" }],
  ["cursor", { type: "cursor" }],
  ["claude-acp", { type: "claude", adapts: "@anthropic-ai/claude-code" }],
  ["codex-acp", { type: "codex", adapts: "@openai/codex" }],
  ["pi-acp", { type: "pi", adapts: "@earendil-works/pi-coding-agent" }],
]);

export interface Candidate extends ListedAgent {
  type: Type;
  /** It replaces the listed adapter, and does not speak ACP. */
  native: boolean;
}

/** Avoids adapters, because they lose usage limits and obey a repository's settings. */
export function getCandidate(listed: ListedAgent): Candidate {
  const { type = "acp", adapts } = KNOWN_AGENTS.get(listed.id) ?? {};
  if (!adapts) return { ...listed, type, native: false };
  const { title, tested } = DRIVERS[type];
  const version = tested.at(-1);
  if (version === undefined) return { ...listed, type: "acp", native: false };
  return {
    id: listed.id,
    name: title,
    version,
    description: `${title} itself, which Coppice runs with no adapter`,
    distribution: { npx: { package: `${adapts}@${version}`, args: [], env: {} } },
    type,
    native: true,
  };
}
