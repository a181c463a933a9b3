import type { ClientApp, InitializeResponse } from "@agentclientprotocol/sdk/unstable";
import type { EventMapper } from "./event-mapper.ts";

/** Where one agent differs from what the protocol lets us assume. */
export interface Dialect {
  /** Its name at the start of a sentence. */
  title: string;
  /** What the operator can do when it wants to be signed in. */
  signInAdvice: string;
  /** It never goes on in the folder where a conversation began, if that is not the one that it is given. */
  resumesInGivenCwd?: boolean;
  /** It drops all of a prompt that is cancelled during a model request, and nothing when it is killed. */
  forgetsWhenCancelled?: boolean;
  /** A session that is ready to be loaded, whether the turn begins, resumes or forks. */
  sessionId?: string;
  /** Its settings already name the MCP servers. */
  hasMcpInSettings?: boolean;
  /** Its tools that look through the worktree when they name no location. */
  searchTools?: string[];
  /** The model to select in the session, where it is not `turn.model`. False when its settings do that. */
  model?: string | false;
  /** Its own additions to the client's capabilities, and their handlers. */
  capabilities?: Record<string, unknown>;
  extend?(client: ClientApp, mapper: EventMapper): void;
  /** A sentence that says why this agent must not be given the worktree. */
  getRefusal?(agent: InitializeResponse): string | undefined;
  /** A sentence that says why it exited without an answer, where its log tells. */
  diagnose?(log: string): string | undefined;
}
