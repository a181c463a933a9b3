import type { Thread } from "../threads/documents.ts";
import { stateOf } from "../threads/state.ts";
import { agentName, dollars, paragraphs, short, table, timeSpan } from "../threads/wording/figures.ts";
import { reasonOf } from "../threads/wording/status.ts";
import { defineCommand } from "./command.ts";

const RUNS_SHOWN = 15;

export const status = defineCommand({
  name: "status",
  syntax: "",
  summary: "Show the state, and the runs that `/fork --from` can start from.",
  passive: true,
  decide({ draft, threads }) {
    if (threads.length === 0) return { reply: "No agent has worked here yet. `/agent <text>` starts one." };
    return { reply: paragraphs(...threads.map((thread) => report(thread, draft.now))) };
  },
});

function report(thread: Thread, now: number): string {
  const rows = thread.runs
    .slice(-RUNS_SHOWN)
    .map(({ number, message, agent, outcome, work, startedAt, endedAt = now, cost }) => [
      String(number),
      message.origin,
      agentName(agent),
      outcome ?? "running",
      work ? `\`${short(work.head)}\`` : "",
      timeSpan(endedAt - startedAt),
      dollars(cost),
    ]);
  return paragraphs(
    `**Thread \`${thread.id}\`: ${stateOf(thread)}.** ${reasonOf(thread)}`,
    rows.length > 0 && table(["Run", "For", "Harness", "Outcome", "Commit", "Time", "Cost"], rows),
  );
}
