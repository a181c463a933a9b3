import type { Claim } from "../../engine/queue/claim.ts";
import { RetryLaterError } from "../../github/errors.ts";
import { isWriter } from "../../github/people.ts";
import { toThreadRef } from "../../threads/issue/waits.ts";
import type { RunWorkspace } from "../../threads/model/inputs.ts";
import { activeRun, getThread } from "../../threads/model/state.ts";
import type { HandlerDeps } from "../webhooks/context.ts";
import { answerComment } from "./answer-comment.ts";
import { ask } from "./ask.ts";
import { checkPlan } from "./check-plan.ts";
import { delegate, listAgents } from "./delegate.ts";
import { editQueue, forkThread, interruptThread, messageThread, settleThread } from "./control-threads.ts";
import { linkPull, renameThread } from "./edit-thread.ts";
import { listThreads, readThread, searchThreads } from "./read-threads.ts";
import { listSchedules, runSchedule } from "./schedules.ts";
import type { Caller, Tool, ToolAnswer } from "./tool.ts";
import { wait } from "./wait.ts";

const TOOLS = [
  ask,
  answerComment,
  checkPlan,
  delegate,
  wait,
  listAgents,
  listThreads,
  readThread,
  searchThreads,
  messageThread,
  interruptThread,
  forkThread,
  settleThread,
  editQueue,
  renameThread,
  linkPull,
  listSchedules,
  runSchedule,
];

/** Calls for one run. Each may cost requests to GitHub. */
const MAX_CALLS = 500;

export function buildTools(deps: HandlerDeps, claim: Claim, workspace: RunWorkspace) {
  const { engine, github } = deps;
  let calls = 0;

  async function call(tool: Tool, input: unknown): Promise<ToolAnswer> {
    if (++calls > MAX_CALLS) return { refusal: `A run may make ${MAX_CALLS} calls. End your turn.` };
    const issue = await engine.store.read(claim.key);
    const thread = getThread(issue, workspace.thread);
    const run = thread && activeRun(thread);
    if (!issue || !thread || !run || run.stop) return { refusal: "This run is ending." };
    const caller: Caller = {
      ...deps,
      claim,
      workspace,
      issue,
      thread,
      self: toThreadRef(issue, thread),
      by: thread.askedBy,
      repository: (access = { installation: issue.installation, repo: claim.key.repo }) =>
        github.repository({ ...access, signal: claim.lost }),
      dispatch: (key, event) => engine.store.dispatch(key, event, { lease: claim.lease }),
    };
    try {
      if (tool.needsDelegation && !(await isWriter(await caller.repository(), caller.by)))
        return {
          refusal: `${caller.by}, who started this thread, has no write access, so you cannot direct work.`,
        };
      return await tool.call(input, caller);
    } catch (error) {
      if (!(error instanceof RetryLaterError)) throw error;
      return { refusal: `GitHub's rate limit is reached. Try again in ${Math.ceil(error.wait / 1000)} s.` };
    }
  }

  return TOOLS.filter(({ needsDelegation }) => workspace.mayDelegate || !needsDelegation)
    .filter((tool) => tool.isOffered?.(workspace) ?? true)
    .map((tool) => ({ ...tool, call: (input: unknown) => call(tool, input) }));
}
