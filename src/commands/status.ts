import { code, escapeInline } from "../text/markdown/escape.ts";
import { shortSha } from "../text/words.ts";
import type { Run, Thread } from "../threads/model/documents.ts";
import { getAgentTime, getState } from "../threads/model/state.ts";
import { formatAgent, formatDuration, paragraphs, table } from "../threads/wording/format.ts";
import { NO_THREAD } from "../threads/wording/notices.ts";
import { explainAgentReview, formatSideCost } from "../threads/wording/review.ts";
import { formatCost, formatTokenUsage } from "../threads/wording/spending.ts";
import { explainState } from "../threads/wording/status.ts";
import { aboutThread, type Command, type CommandRequest } from "./shared/command.ts";

const RUNS_SHOWN = 15;

export const status: Command = {
  name: "status",
  syntax: "",
  summary: "Show the state, and the runs that `/fork --from` can start from.",
  changesNoCode: true,
  decide(request) {
    const { issue } = request.draft;
    const reports = request.threads.map((thread) => report(request, thread));
    return { reply: paragraphs(explainAgentReview(issue), ...reports, formatSideCost(issue)) || NO_THREAD };
  },
};

function report(request: CommandRequest, thread: Thread): string {
  const { now } = request.draft;
  const rows = thread.runs.slice(-RUNS_SHOWN).flatMap((run) => formatRunRows(run, now));
  const since = thread.runs[0]?.startedAt ?? now;
  const until = thread.runs.at(-1)?.endedAt ?? now;
  return paragraphs(
    `**Thread \`${thread.id}\`: ${getState(thread)}.** ${aboutThread(request, thread, explainState(thread))}`,
    rows.length > 0 && table(["Run", "For", "Harness", "Outcome", "Commit", "Time", "Cost", "Tokens"], rows),
    formatSideCost(thread),
    rows.length > 1 &&
      `${formatDuration(getAgentTime(thread, now))} of agent time, and ${formatDuration(until - since)} from the first run to the last.`,
  );
}

/** The row of a run, then those of its sub-agents, whose cost is included in the run's. */
function formatRunRows(run: Run, now: number): string[][] {
  const { number, message, agent, outcome, work, startedAt, endedAt = now, usage, children = [] } = run;
  return [
    [
      String(number),
      message.origin,
      formatAgent(agent),
      outcome ?? "running",
      work ? `\`${shortSha(work.head)}\`` : "",
      formatDuration(endedAt - startedAt),
      outcome ? formatCost(usage) : "",
      formatTokenUsage(usage),
    ],
    ...children.map(({ name = "unnamed", model, status: state, time = 0 }) => [
      "",
      `sub-agent: ${escapeInline(name)}`,
      model ? code(model) : "",
      state,
      "",
      formatDuration(time),
      "",
      "",
    ]),
  ];
}
