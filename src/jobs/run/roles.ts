import type { Harness } from "../../agents/contract.ts";
import { parseRole, type Role, ROLES_FOLDER } from "../../config/schema/roles.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { noSuchRole } from "../../threads/wording/notices.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { decodePath } from "../../worktrees/git/paths.ts";
import { NeedsHumanError } from "../job.ts";
import type { RepoSettings } from "../repo/repo-mirror.ts";

const MAX_ROLES = 200;
const WRITE_TOOLS = ["Bash", "Edit", "MultiEdit", "Write", "NotebookEdit"];
const DELEGATION_TOOLS = /^(Agent|Task|mcp__coppice(__\*|__delegate)?)$/;
const CLAUDE_MODEL = /^(sonnet|opus|haiku|fable|claude-)/;

/** The roles of the default branch, where no agent can change them. */
export async function readRoles(mirror: Mirror, { defaultTip }: RepoSettings): Promise<Role[]> {
  const entries = await mirror.plumbing.entries(defaultTip);
  const paths = entries
    .map(({ path }) => path)
    .filter((path) => path.startsWith(ROLES_FOLDER) && path.endsWith(".md"));
  const roles = [];
  for (const path of paths.slice(0, MAX_ROLES)) {
    roles.push(parseRole((await mirror.read(defaultTip, decodePath(path))) ?? ""));
  }
  return roles.filter((role) => role !== undefined);
}

/** What a thread's agent may do, given its role and the roles of the threads that delegated to it. */
export interface RolePermissions {
  role?: Role;
  model?: string;
  /** The allowed tools, by Claude Code's names. Undefined allows all. */
  tools?: string[];
  readOnly: boolean;
  /** Whether it may delegate and direct other threads. */
  mayDelegate: boolean;
}

export async function readPermissions(
  thread: Thread,
  mirror: Mirror,
  settings: RepoSettings,
  { config }: Harness,
): Promise<RolePermissions> {
  const roles = thread.role ? await readRoles(mirror, settings) : [];
  const role = roles.find(({ name }) => name === thread.role);
  const names = roles.map(({ name }) => name);
  if (thread.role && !role) throw new NeedsHumanError(noSuchRole(thread.role, names));
  const inherited = thread.delegation?.tools;
  const tools = role?.tools?.filter((tool) => inherited?.includes(tool) ?? true) ?? inherited;
  return {
    role,
    model: config.type === "claude" || !CLAUDE_MODEL.test(role?.model ?? "") ? role?.model : undefined,
    tools,
    // A planner may write, so that it can run the checks. Its files are never saved.
    readOnly: thread.kind === "home" || tools?.some((tool) => WRITE_TOOLS.includes(tool)) === false,
    mayDelegate:
      thread.kind !== "planner" &&
      !thread.init &&
      (tools?.some((tool) => DELEGATION_TOOLS.test(tool)) ?? true),
  };
}
