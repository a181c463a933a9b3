import { cut } from "../text/cut.ts";
import { followUp, startPublishing, startThread } from "../threads/issue/transitions.ts";
import type { Agent, Thread } from "../threads/model/documents.ts";
import { isSettled } from "../threads/model/state.ts";
import { INIT_TASK } from "../threads/wording/init.ts";
import { explainState } from "../threads/wording/status.ts";
import { parseArguments } from "./shared/arguments.ts";
import { aboutThread, type Answer, type Command, type CommandRequest, refuse } from "./shared/command.ts";
import { agentToStart, buildMessage, prepareForWork, replyIfQueued } from "./shared/work.ts";

const MAX_FAILURE_BYTES = 10_000;

export const init: Command = {
  name: "init",
  syntax: "[harness[:model]] [hints]",
  summary:
    "Have an agent work out the repository's tools, services, `setup` and `verify`. Its config gets a PR only after it has passed in a clean checkout.",
  decide(given) {
    const { issue } = given.draft;
    if (issue.isPull) return refuse("`/init` works on the default branch. Comment it on any issue.");
    const args = parseArguments(given.text, { flags: {}, harnessNames: given.harnessNames });
    if ("refusal" in args) return args;
    const [agent, another] = args.agents;
    if (another) return refuse("A config has one agent. Name one harness.");
    const request = { ...given, text: args.text };
    const open = [...issue.threads, ...request.threads].findLast((one) => one.init && !isSettled(one));
    return open ? addHints(request, open, agent) : start(request, agent);
  },
};

function start(request: CommandRequest, chosen?: Agent): Answer {
  const { draft, actor, replyTo } = request;
  const { key, threads } = draft.issue;
  const agent = agentToStart(request, chosen);
  if ("refusal" in agent) return agent;
  const failure = threads.flatMap(({ hold }) => (hold?.state === "failed" ? hold.reason : [])).at(-1);
  const own = { init: { failure: failure && cut(failure, MAX_FAILURE_BYTES) }, name: INIT_TASK.title };
  const thread = startThread(
    draft,
    { ...own, task: INIT_TASK, askedBy: actor.login, agent },
    { ...buildMessage(request, "task"), replyTo: undefined },
  );
  // With no work yet, that replays the default branch.
  startPublishing(draft, thread);
  if (replyTo.number === key.number) return {};
  return {
    reply: `Thread \`${thread.id}\` works out the config, for a PR of its own. #${key.number} shows its status.`,
  };
}

function addHints(request: CommandRequest, thread: Thread, agent?: Agent): Answer {
  const { draft, text, supportingText } = request;
  if (!text && !supportingText && !agent)
    return refuse(
      `Thread \`${thread.id}\` is for the config already. ${aboutThread(request, thread, explainState(thread))}`,
    );
  const refusal = prepareForWork(draft, thread);
  if (refusal) return refusal;
  followUp(draft, thread, { ...buildMessage(request, "follow-up"), agent });
  return replyIfQueued(thread);
}
