import { cellsOf, withoutMarkup } from "./markdown.ts";

/** A thread as its status comment shows it. The demo knows no more than a person who reads the comment. */
export interface Thread {
  id: string;
  issue: number;
  state: string;
  reason: string;
  pull?: number;
  /** Where the head of its PR stands in the batch. */
  together?: string;
  activity?: string;
  runs: number;
  time?: string;
  cost?: string;
}

const HEADING = /^\*\*Thread `((\d+)-[a-z]+)`: ([a-z-]+)\.\*\* (.*)$/m;

export function threadsIn(status: string): Thread[] {
  return status.split(/^(?=\*\*(?:Thread `|Alternatives))/m).flatMap((section) => {
    const [, id, issue, state, reason] = HEADING.exec(section) ?? [];
    if (!id || !state || !reason) return [];
    const rows = section.split("\n").map(cellsOf);
    const row = (name: string) => rows.find(([first]) => first === name)?.[1];
    const [, time, runs = 0] = /^(.*) in (\d+) runs?$/.exec(row("Time") ?? "") ?? [];
    const pull = row("Pull request");
    return {
      id,
      issue: Number(issue),
      state,
      reason: withoutMarkup(reason),
      pull: pull === undefined ? undefined : Number(pull.slice(1)),
      together: row("Together"),
      activity: row("Latest activity"),
      runs: Number(runs),
      time,
      cost: row("Cost"),
    };
  });
}

/** Whether nothing more happens to the thread until a person acts, or much time passes. */
export const isResting = ({ state }: Thread) => state !== "queued" && state !== "working";

/** The table that compares a thread with its forks. */
export const comparisonIn = (status: string) => /^\*\*Alternatives\.\*\*.*\n\n(\|.*\n?)+/m.exec(status)?.[0];

/** The first sentence. What follows it names commands, which nobody can type into the demo. */
export const gistOf = ({ reason }: Thread) => reason.split(/(?<=\.) /)[0] ?? "";
