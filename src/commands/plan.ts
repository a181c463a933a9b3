import { glob } from "../config/schema/globs.ts";
import { code } from "../text/markdown/escape.ts";
import { firstLine } from "../text/words.ts";
import {
  followUp,
  MAX_THREADS,
  releaseIfAnswered,
  startPublishing,
  startThread,
} from "../threads/issue/transitions.ts";
import type { Agent, Thread } from "../threads/model/documents.ts";
import { getNextAction, isSettled } from "../threads/model/state.ts";
import { containsPlan } from "../threads/plans/parse.ts";
import { getActiveThreadIds, startProposal } from "../threads/plans/planner.ts";
import { startWrittenPlan } from "../threads/plans/starting.ts";
import { codeList, formatIds } from "../threads/wording/format.ts";
import { TOO_MANY_THREADS } from "../threads/wording/notices.ts";
import { stillAtWork } from "../threads/wording/plans.ts";
import { explainState } from "../threads/wording/status.ts";
import { firstWord, parseArguments } from "./shared/arguments.ts";
import {
  type Answer,
  type Command,
  type CommandRequest,
  refuse,
  resolveThread,
  wasWrittenAfter,
} from "./shared/command.ts";
import { agentToStart, buildMessage, prepareForWork } from "./shared/work.ts";

export const plan: Command = {
  name: "plan",
  syntax: "[harness[:model]] [text] | go | own <path>…",
  summary:
    "Have an agent split the issue into tasks, or change its plan. `go` starts the plan. `own` gives a task more paths.",
  approves: true,
  button: {
    label: "Start the plan",
    about: "approval",
    text: "go",
    when: (thread) => thread.proposal !== undefined && !isSettled(thread),
  },
  decide(request) {
    const { issue } = request.draft;
    const planner = issue.threads.findLast((thread) => thread.kind === "planner" && !isSettled(thread));
    const [word, rest] = firstWord(request.text);
    if (/^go[.!]?$/i.test(word) && !rest) return go(request, planner);
    if (/^\s*go[.!]?[ \t]*[\r\n]/i.test(request.text))
      return refuse(
        "Type `/plan go` with nothing after it to start the plan, or `/plan <text>` to have it changed.",
      );
    if (word.toLowerCase() === "own" && issue.plan && !planner) return own(request, rest);
    if (issue.isPull) return refuse("A plan splits an issue. Open one, and comment `/plan` there.");
    const others = getActiveThreadIds(issue);
    if (others.length > 0) return refuse(stillAtWork(others));
    const args = parseArguments(request.text, { flags: {}, harnessNames: request.harnessNames });
    if ("refusal" in args) return args;
    if (args.agents.length > 1) return refuse("A plan has one planner. Name one harness.");
    const parsed = { ...request, text: args.text };
    return planner ? revise(parsed, planner, args.agents[0]) : start(parsed, args.agents[0]);
  },
};

function start(request: CommandRequest, chosen?: Agent): Answer {
  const { draft, actor, task, harnessNames, text } = request;
  const agent = agentToStart(request, chosen);
  if ("refusal" in agent) return agent;
  const work = { askedBy: actor.login, task, agent };
  if (!text && containsPlan(task.body)) {
    const mistakes = startWrittenPlan(draft, work, harnessNames);
    return mistakes ? refuse(mistakes) : {};
  }
  startThread(draft, { ...work, kind: "planner" }, buildMessage(request, "task"));
  return {};
}

function revise(request: CommandRequest, planner: Thread, agent?: Agent): Answer {
  const { draft, text, supportingText } = request;
  if (!text && !supportingText && !agent)
    return refuse(
      planner.proposal
        ? "`/plan go` starts the plan, and `/plan <text>` asks for changes."
        : `Planner \`${planner.id}\` has no plan yet. ${explainState(planner)}`,
    );
  const refusal = prepareForWork(draft, planner);
  if (refusal) return refusal;
  followUp(draft, planner, { ...buildMessage(request, "follow-up"), agent });
  return {};
}

function go(request: CommandRequest, planner: Thread | undefined): Answer {
  const { draft, actor } = request;
  if (!planner) return refuse("There is no plan to start. `/plan` asks for one.");
  if (!planner.proposal || !["idle", "held"].includes(getNextAction(planner)) || planner.queue.length > 0)
    return refuse("The plan is not ready. Ask again when it has been posted.");
  if (!wasWrittenAfter(request, planner.proposal.shown))
    return refuse("The plan is newer than your comment. Read it, then ask again.");
  const others = getActiveThreadIds(draft.issue);
  if (others.length > 0) return refuse(stillAtWork(others));
  if (draft.issue.threads.length + Math.max(1, planner.proposal.tasks.length) > MAX_THREADS)
    return refuse(TOO_MANY_THREADS);
  const refusal = prepareForWork(draft, planner);
  if (refusal) return refusal;
  return { reply: `Started ${formatIds(startProposal(draft, planner, actor.login))}.` };
}

function own(request: CommandRequest, text: string): Answer {
  const { draft } = request;
  const thread = resolveThread(request);
  if ("refusal" in thread) return thread;
  if (!thread.planTask?.owns.length) return refuse(`Thread \`${thread.id}\` may change any path already.`);
  const words = [...firstLine(text).matchAll(/`([^`]+)`,?|(\S+?),?(?=\s|$)/g)].map(
    ([, quoted, bare]) => quoted ?? bare,
  );
  const { data: paths, error } = glob.array().min(1).max(100).safeParse(words);
  const mistake = error?.issues.find((issue) => issue.code === "custom");
  if (mistake) return refuse(`${code(words[Number(mistake.path[0])] ?? "")} must be ${mistake.message}.`);
  if (!paths)
    return refuse("Name paths or globs from the repository's root, as in `/plan own src/index.ts docs/**`.");
  const refusal = prepareForWork(draft, thread);
  if (refusal) return refusal;
  thread.planTask.owns = [...new Set([...thread.planTask.owns, ...paths])];
  if ((thread.checks.verdict?.outOfScope ?? thread.publishing.pending) && !isSettled(thread)) {
    releaseIfAnswered(thread);
    startPublishing(draft, thread);
  }
  return { reply: `Task ${code(thread.planTask.id)} now also owns ${codeList(paths)}.` };
}
