import type { Harness } from "../../agents/contract.ts";
import { readRole, type Role, ROLES_FOLDER } from "../../config/schema/roles.ts";
import { changesNoCode } from "../../threads/model/state.ts";
import { noSuchRole } from "../../threads/wording/notices.ts";
import { readable } from "../../worktrees/git/paths.ts";
import { Stuck } from "../job.ts";
import type { Site } from "../work/stored-work.ts";
import type { Rules } from "../repo/repo-mirror.ts";

const MOST_ROLES = 200;
const WRITING = ["Bash", "Edit", "MultiEdit", "Write", "NotebookEdit"];
const DIRECTING = /^(Agent|Task|mcp__coppice(__\*|__delegate)?)$/;
const CLAUDE_MODEL = /^(sonnet|opus|haiku|fable|claude-)/;

/** The roles of the default branch, where no agent can change them. */
export async function rolesOf({ mirror }: Site, { defaultTip }: Rules): Promise<Role[]> {
  const entries = await mirror.plumbing.entries(defaultTip);
  const paths = entries
    .map(({ path }) => path)
    .filter((path) => path.startsWith(ROLES_FOLDER) && path.endsWith(".md"));
  const roles = [];
  for (const path of paths.slice(0, MOST_ROLES)) {
    roles.push(readRole((await mirror.read(defaultTip, readable(path))) ?? ""));
  }
  return roles.filter((role) => role !== undefined);
}

/** What a thread's agent is and may do, by its own role and by those of the threads that delegated to it. */
export interface Powers {
  role?: Role;
  model?: string;
  /** Claude Code's names. Without a list, all. */
  tools?: string[];
  readOnly: boolean;
  /** Whether it may delegate and direct other threads. */
  directs: boolean;
}

export async function powersOf(site: Site, rules: Rules, { config }: Harness): Promise<Powers> {
  const { thread } = site.job;
  const roles = thread.role ? await rolesOf(site, rules) : [];
  const role = roles.find(({ name }) => name === thread.role);
  if (thread.role && !role)
    throw new Stuck(
      noSuchRole(
        thread.role,
        roles.map(({ name }) => name),
      ),
    );
  const inherited = thread.delegation?.tools;
  const tools = role?.tools?.filter((tool) => inherited?.includes(tool) ?? true) ?? inherited;
  return {
    role,
    model: config.type === "claude" || !CLAUDE_MODEL.test(role?.model ?? "") ? role?.model : undefined,
    tools,
    readOnly: changesNoCode(thread) || tools?.some((tool) => WRITING.includes(tool)) === false,
    directs: thread.kind !== "planner" && (tools?.some((tool) => DIRECTING.test(tool)) ?? true),
  };
}
