import { parseCells, withoutMarkup } from "../terminal/markdown.ts";

/** A thread as its status comment shows it. The demo knows no more than a person who reads the comment. */
export interface Thread {
  id: string;
  issue: number;
  state: string;
  reason: string;
  /** A planner, a home thread and a delegated child open none. */
  opensPull: boolean;
  pull?: number;
  /** Its task, where it is part of a plan. */
  task?: string;
  /** The batch's result for the head of its PR. */
  together?: string;
  activity?: string;
  runs: number;
  time?: string;
  /** As shown: dollars, tokens that have no price, tokens on a subscription, or several of them. */
  cost?: string;
}

const HEADING = /^\*\*Thread `((\d+)-[a-z]+)`: ([a-z-]+)\.\*\* (.*)$/m;

export function parseThreads(status: string): Thread[] {
  const tasks = (parsePlan(status) ?? "").split("\n").map(parseCells);
  return status.split(/^(?=\*\*(?:Thread `|Alternatives))/m).flatMap((section) => {
    const [, id, issue, state, reason] = HEADING.exec(section) ?? [];
    if (!id || !state || !reason) return [];
    const rows = section.split("\n").map(parseCells);
    const row = (name: string) => rows.find(([first]) => first === name)?.[1];
    const [, time, runs = 0] = /^(.*) in (\d+) runs?$/.exec(row("Time") ?? "") ?? [];
    const pull = row("Pull request");
    return {
      id,
      issue: Number(issue),
      state,
      reason: withoutMarkup(reason),
      opensPull: row("Branch") !== undefined,
      task: tasks.find(([, thread]) => thread === id)?.[0],
      pull: pull === undefined ? undefined : Number(pull.slice(1)),
      together: row("Together"),
      activity: row("Latest activity"),
      runs: Number(runs),
      time,
      cost: row("Cost"),
    };
  });
}

/**
 * When all threads of an issue are idle, nothing happens there until a person acts or much time passes. That is true
 * of `blocked` too: a thread is queued in the same step that finishes the one that it waits for.
 */
export const isIdle = ({ state }: Thread) => state !== "queued" && state !== "working";

/** The threads whose work is to be merged. A delegated child's is merged by its parent, and a planner has none. */
export const filterTasks = (threads: Thread[]) => threads.filter(({ opensPull }) => opensPull);

/** How many of the plan's tasks have landed, with their graph and their table. */
export const parsePlan = (status: string) => /^\*\*Plan: [^]*?(?=\n\n\*\*Thread `)/m.exec(status)?.[0];

/** The table that compares a thread with its forks. */
export const parseComparison = (status: string) =>
  /^\*\*Alternatives\.\*\*.*\n\n(\|.*\n?)+/m.exec(status)?.[0];

/** The first sentence. What follows it names commands, which nobody can type into the demo. */
export const getShortReason = ({ reason }: Thread) => reason.split(/(?<=\.) /)[0] ?? "";
