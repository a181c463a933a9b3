import { short } from "../text/words.ts";
import type { Run, Thread } from "../threads/model/documents.ts";
import { stateOf, timeOf } from "../threads/model/state.ts";
import { code, inline } from "../text/markdown/escape.ts";
import { agentName, paragraphs, table, timeSpan } from "../threads/wording/format.ts";
import { NO_THREAD } from "../threads/wording/notices.ts";
import { costIn, tokensIn } from "../threads/wording/spending.ts";
import { reasonOf } from "../threads/wording/status.ts";
import { defineCommand } from "./shared/command.ts";

const RUNS_SHOWN = 15;

export const status = defineCommand({
  name: "status",
  syntax: "",
  summary: "Show the state, and the runs that `/fork --from` can start from.",
  passive: true,
  decide({ draft, threads }) {
    if (threads.length === 0) return { reply: NO_THREAD };
    return { reply: paragraphs(...threads.map((thread) => report(thread, draft.now))) };
  },
});

function report(thread: Thread, now: number): string {
  const rows = thread.runs.slice(-RUNS_SHOWN).flatMap((run) => rowsOf(run, now));
  const since = thread.runs[0]?.startedAt ?? now;
  const until = thread.runs.at(-1)?.endedAt ?? now;
  return paragraphs(
    `**Thread \`${thread.id}\`: ${stateOf(thread)}.** ${reasonOf(thread)}`,
    rows.length > 0 && table(["Run", "For", "Harness", "Outcome", "Commit", "Time", "Cost", "Tokens"], rows),
    rows.length > 1 &&
      `${timeSpan(timeOf(thread, now))} of agent time, and ${timeSpan(until - since)} from the first run to the last.`,
  );
}

/** A run, and below it the harness's own sub-agents, whose cost is part of the run's. */
function rowsOf(run: Run, now: number): string[][] {
  const { number, message, agent, outcome, work, startedAt, endedAt = now, children = [] } = run;
  const { usage } = run;
  return [
    [
      String(number),
      message.origin,
      agentName(agent),
      outcome ?? "running",
      work ? `\`${short(work.head)}\`` : "",
      timeSpan(endedAt - startedAt),
      outcome ? costIn(usage) : "",
      tokensIn(usage),
    ],
    ...children.map(({ name = "unnamed", model, status: state, time = 0 }) => [
      "",
      `sub-agent: ${inline(name)}`,
      model ? code(model) : "",
      state,
      "",
      timeSpan(time),
      "",
      "",
    ]),
  ];
}
