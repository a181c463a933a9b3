import { z } from "zod";
import { agentChoice, parseAgentChoice } from "../../config/schema/harnesses.ts";
import { hasFullName } from "../../github/repository.ts";
import { firstLine } from "../../text/words.ts";
import { chooseHarness } from "../../threads/issue/harnesses.ts";
import { MAX_THREADS, startThread } from "../../threads/issue/transitions.ts";
import { cut } from "../../text/cut.ts";
import { awaitResult, toThreadRef } from "../../threads/issue/waits.ts";
import { workAt } from "../../threads/model/state.ts";
import { delegatedAs } from "../../threads/wording/prompts/delegation.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { noSuchRole, TOO_MANY_THREADS } from "../../threads/wording/notices.ts";
import { toTitle } from "../../threads/wording/pull.ts";
import { delegateAsIssue, type DelegationRequest } from "./delegate-issue.ts";
import { type Caller, updateThread, defineTool, nonEmptyText, type ToolAnswer } from "./tool.ts";
import { buildAuditEntry } from "../../threads/model/audit.ts";

export const listAgents = defineTool({
  name: "list_agents",
  description: "List the harnesses and the roles that work can be delegated to.",
  needsDelegation: true,
  input: z.strictObject({}),
  async call(_input, { engine, harnessNames, workspace }) {
    const tags = new Set((await engine.registry.workers()).flatMap((worker) => worker.tags));
    const roles = (await workspace.roles()).map(
      ({ name, description }) => `- ${name}: ${cut(description, 300)}`,
    );
    return {
      reply: paragraphs(
        `Harnesses: ${(await harnessNames()).join(", ")}`,
        tags.size > 0 && `Workers' tags: ${[...tags].join(", ")}`,
        roles.length > 0 && `Roles:\n${roles.join("\n")}`,
      ),
    };
  },
});

export const delegate = defineTool({
  name: "delegate",
  description:
    "Give a task to another agent, in a worktree of its own that starts from your files as they are. Then `wait`, or go on: you get its report and its commits when it has finished. From a home thread, or into another repository, it gets an issue and a pull request instead.",
  needsDelegation: true,
  input: z.strictObject({
    task: nonEmptyText(20_000).describe(
      "In full: it does not see your conversation. The first line is its title.",
    ),
    harness: z.string().trim().max(100).optional().describe("Yours if left out; see list_agents"),
    model: nonEmptyText(100).optional(),
    role: nonEmptyText(100).optional(),
    runs_on: z
      .string()
      .trim()
      .toLowerCase()
      .max(200)
      .optional()
      .describe("Tags that its worker needs, with commas between them; see list_agents"),
    repository: nonEmptyText(200).optional().describe("owner/name, for another repository"),
  }),
  async call({ task, harness, model, role, runs_on, repository }, caller) {
    const { issue, thread, workspace } = caller;
    const depth = Math.min(issue.config.delegation.depth, thread.delegation?.depth ?? Infinity);
    const by = [...(thread.delegation?.by ?? []), caller.self];
    if (by.length > depth)
      return { refusal: `Delegation may go ${depth} deep (\`delegation.depth\`). Do this yourself.` };

    const named = [harness?.toLowerCase() ?? thread.agent.harness, ...(model ? [model] : [])].join(":");
    if (!agentChoice.safeParse(named).success)
      return { refusal: "That is no name of a harness and a model." };
    const agent = harness || model || role ? parseAgentChoice(named) : thread.agent;
    const choice = chooseHarness(agent.harness, await caller.harnessNames());
    if ("problem" in choice) return { refusal: choice.problem };

    const here = await caller.repository();
    const otherRepo = repository && !hasFullName(here, repository) ? repository : undefined;
    const roles = role && !otherRepo ? (await workspace.roles()).map(({ name }) => name) : undefined;
    if (role && roles && !roles.includes(role)) return { refusal: noSuchRole(role, roles) };

    const asked = runs_on?.split(/[\s,]+/).filter(Boolean);
    const workers = asked ? await caller.engine.registry.workers() : [];
    if (asked && !workers.some((worker) => asked.every((tag) => worker.tags.includes(tag))))
      return { refusal: "No worker that runs now has all of those tags. list_agents shows the tags." };
    const tags = asked ?? (otherRepo ? undefined : (thread.planTask?.["runs-on"] ?? thread.delegation?.tags));

    const delegation = {
      by,
      depth,
      tags,
      tools: workspace.tools,
      asksPermission: workspace.asksPermission || undefined,
    };
    const delegated = { task, title: toTitle(firstLine(task), 100), agent, role, delegation };
    return otherRepo || thread.kind === "home"
      ? delegateAsIssue(caller, delegated, otherRepo)
      : delegateHere(caller, delegated);
  },
});

/** The child is a thread of the same issue, and so draws on the same budget. */
export async function delegateHere(
  caller: Caller,
  { task: text, title, agent, role, delegation }: DelegationRequest,
): Promise<ToolAnswer> {
  const from = await caller.workspace.snapshot();
  return updateThread(caller, caller.self, (draft, parent) => {
    if (draft.issue.threads.length >= MAX_THREADS) return { refusal: TOO_MANY_THREADS };
    const { askedBy, task, base, planTask, work } = parent;
    const owns = planTask?.owns.length ? [...planTask.owns, ...planTask.shared] : parent.delegation?.owns;
    const own = { ...delegation, owns, from, fromSnapshot: from !== work?.head || undefined };
    const inherited = { askedBy, task, base, work: workAt(from), directions: parent.directions };
    const child = startThread(
      draft,
      { kind: "child", name: title, ...inherited, agent, role, delegation: own },
      { origin: "task", by: askedBy, text },
    );
    draft.auditEntry = buildAuditEntry(
      { login: askedBy, agent: parent.id },
      { via: "tool", on: draft.issue.key.number, what: "delegate", text },
    );
    awaitResult(parent, toThreadRef(draft.issue, child));
    return { reply: delegatedAs(child.id) };
  });
}
