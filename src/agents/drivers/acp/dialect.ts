import type { ClientApp, InitializeResponse } from "@agentclientprotocol/sdk/unstable";
import type { EventMapper } from "./event-mapper.ts";

/** How one agent differs from standard ACP. */
export interface Dialect {
  /** Its name at the start of a sentence. */
  title: string;
  /** What the operator can do when the agent asks for a sign-in. */
  signInAdvice: string;
  /** It resumes in the folder that it is given, and not in the folder where the conversation started. */
  resumesInGivenCwd?: boolean;
  /** It forgets a whole prompt that is cancelled during a model request, but forgets nothing when it is killed. */
  forgetsWhenCancelled?: boolean;
  /** A prepared session to load, whether the turn starts, resumes or forks a conversation. */
  sessionId?: string;
  hasMcpInSettings?: boolean;
  /** Its tools that search the worktree when they are given no path. */
  searchTools?: string[];
  /** The model to select in the session, instead of `turn.model`. False if its settings select the model. */
  model?: string | false;
  hasEffortInSettings?: boolean;
  /** Extra client capabilities. `extend` registers their handlers. */
  capabilities?: Record<string, unknown>;
  extend?(client: ClientApp, mapper: EventMapper): void;
  /** Why this agent must not be given the worktree, if there is a reason. */
  getRefusal?(agent: InitializeResponse): string | undefined;
  /** Finds in the log why it exited without an answer. */
  diagnose?(log: string): string | undefined;
}
