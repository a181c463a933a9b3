import { waitsForAnswer } from "../threads/issue/addressing.ts";
import { addToMessage } from "../threads/issue/directions.ts";
import { followUp, resume, startThread, waitingMessage } from "../threads/issue/transitions.ts";
import { getFamily, isMerged } from "../threads/model/state.ts";
import { withFindings } from "../threads/review/rules.ts";
import { parseArguments } from "./shared/arguments.ts";
import { type Answer, type Command, type CommandRequest, refuse, resolveThread } from "./shared/command.ts";
import { originFromPull, PULL_MOVED } from "./shared/pulls.ts";
import { agentToStart, buildMessage, prepareForWork, replyIfQueued } from "./shared/work.ts";

const NO_TEXT = "Say what the agent should do: `/agent <text>`.";

export const agent: Command = {
  name: "agent",
  syntax: "[--base <branch>] <text>",
  summary:
    "Give the agent a follow-up, or answer its question; it waits if the agent is busy. Starts a thread where there is none. `#123` brings in that thread as context.",
  forAgents: true,
  button: {
    label: "Send",
    labelUnderQuestion: "Answer",
    about: "question",
    takesText: true,
    when: (thread) => !isMerged(thread),
  },
  decide(given) {
    const args = parseArguments(given.text, { flags: { base: "branch" } });
    if ("refusal" in args) return args;
    const request = { ...given, text: args.text };
    const { draft, threads, replyTo } = request;
    const base = args.flags.get("base");
    const allMerged = threads.every((thread) => getFamily(draft.issue, thread).some(isMerged));
    if (allMerged && !request.actor.agent && replyTo.number === draft.issue.key.number)
      return start(request, base);

    const thread = resolveThread(request, waitsForAnswer);
    if ("refusal" in thread) return thread;
    const refusal = prepareForWork(draft, thread);
    if (refusal) return refusal;
    if (base !== undefined) {
      if (thread.work)
        return refuse(
          `Thread \`${thread.id}\` has started already. Change the base on its PR, or leave out \`--base\`.`,
        );
      thread.base = { branch: base };
    }
    const [first] = thread.queue;
    if (first && (thread.hold ?? thread.waits.blocked) && thread.runs.length === 0) {
      // The thread never ran, so the text is added to its first message.
      const text = first.text.includes(request.text) ? "" : request.text;
      addToMessage(thread, first, { ...buildMessage(request, "follow-up"), text });
      resume(draft, thread, request.actor.login);
      return {};
    }
    if (!request.text && !request.supportingText) return refuse(NO_TEXT);
    const answers = waitingMessage(thread);
    const message = buildMessage(request, "follow-up");
    const reviewed = request.pull && !request.named ? draft.issue : thread;
    followUp(draft, thread, answers || request.actor.agent ? message : withFindings(reviewed, message));
    return answers ? {} : replyIfQueued(thread);
  },
};

function start(request: CommandRequest, base: string | undefined): Answer {
  const { draft, actor, task, pull, replyTo } = request;
  const choice = agentToStart(request);
  if ("refusal" in choice) return choice;
  if (pull?.movedSince) return refuse(PULL_MOVED);
  if (pull && !request.text && !request.supportingText) return refuse(NO_TEXT);

  // A follow-up to a person's PR goes into their branch, where Coppice can open a PR against it.
  const from = pull
    ? originFromPull(draft, pull, base ?? pull.branch ?? pull.base)
    : { base: { branch: base } };
  const inReview = replyTo.reviewComment ? replyTo : undefined;
  const message = { ...buildMessage(request, "task"), replyTo: inReview };
  startThread(
    draft,
    { ...from, askedBy: actor.login, task, agent: choice },
    withFindings(draft.issue, message),
  );
  return {};
}
