import { code } from "../text/markdown/escape.ts";
import { getDirectionsAt } from "../threads/issue/directions.ts";
import type { IssueDraft } from "../threads/issue/draft.ts";
import { chooseHarness } from "../threads/issue/harnesses.ts";
import { MAX_THREADS, type Inherited, startThread } from "../threads/issue/transitions.ts";
import type { Agent, Thread } from "../threads/model/documents.ts";
import { changesNoCode, isMerged, isSettled, lastFinishedRun } from "../threads/model/state.ts";
import { formatAgent } from "../threads/wording/format.ts";
import { TOO_MANY_THREADS } from "../threads/wording/notices.ts";
import { type Arguments, parseArguments } from "./shared/arguments.ts";
import {
  type Answer,
  type Command,
  type CommandRequest,
  type Refusal,
  refuse,
  resolveThread,
} from "./shared/command.ts";
import { originFromPull, PULL_MOVED } from "./shared/pulls.ts";
import { buildMessage, whyClosed } from "./shared/work.ts";

export const fork: Command = {
  name: "fork",
  syntax: "[harness[:model]]… [--from <run>] [--separate] [text]",
  summary:
    "Try an alternative with its own worktree, branch and PR, from here or from a finished run. `--separate` opens a linked issue for an unrelated problem instead.",
  forAgents: true,
  button: { label: "Fork", takesText: true, when: (thread) => !isMerged(thread) && !changesNoCode(thread) },
  decide(request) {
    const { draft, actor, harnessNames } = request;
    const args = parseArguments(request.text, { flags: { from: "run", separate: undefined }, harnessNames });
    if ("refusal" in args) return args;
    // On a person's PR, `/fork` means the PR itself, unless it names a thread or a run.
    const forksPull = request.pull && !request.named && !args.flags.has("from");
    const source = forksPull ? undefined : resolveThread(request);
    if (source && "refusal" in source) return source;
    const defaultAgent = source?.agent ?? chooseHarness(draft.issue.config.harness, harnessNames);
    if ("problem" in defaultAgent && args.agents.length === 0) return refuse(defaultAgent.problem);
    const agents = args.agents.length > 0 || "problem" in defaultAgent ? args.agents : [defaultAgent];
    if (args.flags.has("separate")) return forkToIssue(request, args, agents);

    const inherited = source ? forkFromThread(draft, source, args.flags.get("from")) : forkFromPull(request);
    if ("refusal" in inherited) return inherited;
    const refusal = whyClosed(draft);
    if (refusal) return refusal;
    if (draft.issue.threads.length + agents.length > MAX_THREADS) return refuse(TOO_MANY_THREADS);

    const message = { ...buildMessage(request, "fork"), text: args.text, replyTo: undefined };
    const names = agents.map((agent) => {
      const thread = startThread(draft, { ...inherited, askedBy: actor.login, agent }, message);
      inherited.family ??= thread.family;
      return `\`${thread.id}\` (${formatAgent(agent)})`;
    });
    const own = inherited.kind ? "" : names.length > 1 ? " Each gets its own PR." : " It gets its own PR.";
    return { reply: `Forked as ${names.join(", ")}.${own}` };
  },
};

function forkFromThread(
  { issue }: IssueDraft,
  source: Thread,
  from: string | undefined,
): Inherited | Refusal {
  if (changesNoCode(source))
    return refuse(
      `Thread \`${source.id}\` changes no code, so there is nothing to fork. \`/agent <text>\` gives it a message.`,
    );
  if (isMerged(source)) {
    return refuse(
      `Thread \`${source.id}\` is merged. \`/fork --separate <text>\` opens a new issue with its context.`,
    );
  }
  const last = lastFinishedRun(source)?.number ?? 0;
  const run = source.runs.find(({ number }) => number <= last && String(number) === from);
  if (from !== undefined && !run) {
    const choice =
      last === 0 ? "Leave out `--from`." : `Use \`--from 1\`${last > 1 ? ` to \`--from ${last}\`` : ""}.`;
    return refuse(`Thread \`${source.id}\` has no finished run ${code(from)}. ${choice}`);
  }
  if (source.merges.unresolved && !run)
    return refuse(
      `Thread \`${source.id}\` is in the middle of a merge. Ask again when that is done, or name a run with \`--from\`.`,
    );
  const { work, conversation } = run ?? source;
  const label = source.label && issue.observed.labels.includes(source.label) ? source.label : undefined;
  const { id, task, base, family, kind, init, name, role, planTask, delegation } = source;
  const directions = run ? getDirectionsAt(source, run.number) : source.directions;
  const inherited = { task, base, family, directions, kind, init, name, role, planTask, delegation, label };
  const stack = { parent: planTask && source.stack.parent };
  return { ...inherited, stack, work, conversation, source: { thread: id, run: run?.number ?? last } };
}

function forkFromPull({ draft, pull, task }: CommandRequest): Inherited | Refusal {
  if (!pull || pull.movedSince) return refuse(PULL_MOVED);
  const alternative = draft.issue.threads.findLast(
    (thread) => !isSettled(thread) && thread.base.branch === pull.base,
  );
  return { ...originFromPull(draft, pull, pull.base), task, family: alternative?.family };
}

function forkToIssue(request: CommandRequest, { text, flags }: Arguments, agents: Agent[]): Answer {
  const { draft, actor, replyTo } = request;
  const [agent, another] = agents;
  if (!text)
    return refuse(
      "Describe the problem: `/fork --separate <text>`. Its first line becomes the issue's title.",
    );
  if (!agent || another || flags.has("from")) {
    return refuse(
      "`--separate` starts one thread from the default branch. Name at most one harness, and no `--from`.",
    );
  }
  const by = actor.login;
  draft.addEffect({ type: "fork-to-issue", id: draft.nextId(), at: draft.now, by, text, replyTo, agent });
  return {};
}
