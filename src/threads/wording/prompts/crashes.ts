import { cut } from "../../../text/cut.ts";
import type { SubAgent, TranscriptEntry } from "../../model/transcript.ts";
import { paragraphs } from "../format.ts";

export const HELD_AFTER_CRASH = "Its worker died, and `after-crash` is `hold`. The work is kept.";

const titledList = (title: string, items: string[]) =>
  items.length > 0 &&
  [title, ...items.map((item) => `- ${cut(item.replaceAll(/\s+/g, " "), 300)}`)].join("\n");

/** What the agent of a run whose worker died is told. */
export function describeCrash(run: { transcript: TranscriptEntry[]; processes: string[]; moved: boolean }) {
  const { transcript, processes, moved } = run;
  const subAgents = new Map<string, SubAgent>();
  // A result does not name its call, and calls that run at once end in any order.
  let calls: string[] = [];
  let unanswered = 0;
  for (const entry of transcript) {
    if (entry.type === "child") subAgents.set(entry.id, entry);
    else if (entry.child) continue;
    else if (entry.type === "tool") {
      calls.push(`${entry.name} ${entry.detail}`);
      unanswered++;
    } else if (entry.type === "tool-result" && unanswered > 1) unanswered--;
    else [calls, unanswered] = [[], 0];
  }
  const which = unanswered < calls.length ? `${unanswered} of these` : "These";
  const running = [...subAgents.values()].filter(({ status }) => status === "running");
  return paragraphs(
    "The worker that ran you died, and with it every process that you had started, also those in the background. Start again what you still need.",
    moved &&
      "You are on another worker, with your commits and files as they were up to a minute earlier. Check your last changes. What git ignores was made anew.",
    titledList("These were running shortly before:", processes),
    titledList(`${which} calls had no result yet:`, calls.slice(-10)),
    titledList(
      "These sub-agents had not finished:",
      running.slice(0, 10).map(({ name, id }) => name ?? id),
    ),
  );
}
