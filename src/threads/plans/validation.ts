import { agentOf } from "../../config/schema/harnesses.ts";
import { nearest } from "../../text/nearest.ts";
import type { Issue, Outline, PlannedTask } from "../model/documents.ts";
import type { Offer } from "../model/inputs.ts";
import { MOST_THREADS } from "../issue/transitions.ts";
import { globOf, matcherOf, overlap } from "./globs.ts";

/** The tasks that one comes after, directly or not. It is among them itself if it lies on a cycle. */
export function allBefore<Task extends Pick<PlannedTask, "id" | "after">>(
  tasks: Task[],
  { after }: Task,
): Set<string> {
  const before = new Set(after);
  for (const id of before)
    for (const other of tasks.find((task) => task.id === id)?.after ?? []) before.add(other);
  return before;
}

export interface Choices {
  offer: Offer;
  /** Absent where they are not known yet. A role that is missing then fails its task. */
  roles?: string[];
}

const pairsOf = <Item>(items: Item[]) =>
  items.flatMap((one, index) => items.slice(index + 1).map((other) => [one, other] as const));

function noSuch(kind: string, name: string, known: string[]): string {
  const near = nearest(name, known);
  const advice = near
    ? `Did you mean \`${near}\`?`
    : known.length > 0
      ? `There are: ${known.join(", ")}.`
      : "There are none.";
  return `There is no ${kind} \`${name}\`. ${advice}`;
}

/** What is wrong with a plan, as plain sentences. A planner's must say what each task owns and when it is done. */
export function problemsOf(
  { config, threads }: Issue,
  { tasks, shared }: Outline,
  choices: Choices,
  { strict = false } = {},
): string[] {
  const most = config.plan["max-tasks"];
  if (tasks.length > most)
    return [`The plan has ${tasks.length} tasks, and may have ${most} (\`plan.max-tasks\`).`];
  if (Math.max(1, tasks.length) + threads.length > MOST_THREADS)
    return [
      `The plan has ${tasks.length} tasks, and this issue has room for ${MOST_THREADS - threads.length} more threads.`,
    ];

  const ids = tasks.map(({ id }) => id);
  const before = new Map(tasks.map((task) => [task, allBefore(tasks, task)]));
  const problems = tasks.flatMap((task, index) => {
    const { id, after, role, owns, done } = task;
    const harness = task.harness && agentOf(task.harness).harness;
    const split = strict && tasks.length > 1;
    return [
      ids.indexOf(id) !== index && "Another task has the same id.",
      ...after.map((other) => !ids.includes(other) && noSuch("task", other, ids)),
      harness && !choices.offer.includes(harness) && noSuch("harness", harness, choices.offer),
      role && choices.roles && !choices.roles.includes(role) && noSuch("role", role, choices.roles),
      split && owns.length === 0 && "It needs `owns`.",
      split && !done && "It needs `done`.",
    ].flatMap((problem) => (problem ? `Task \`${id}\`: ${problem}` : []));
  });

  const circle = tasks.filter((task) => before.get(task)?.has(task.id)).map(({ id }) => `\`${id}\``);
  if (circle.length > 0)
    problems.push(
      `\`after\` goes round in a cycle through ${circle.join(", ")}, so none of them could start.`,
    );

  const common = [...shared, ...config.plan.shared];
  const isCommon = matcherOf(common);
  const isShared = (glob: string) => common.includes(glob) || (!/[*?{]/.test(glob) && isCommon(glob));
  const owners = tasks.map((task) => ({
    task,
    own: task.owns.filter((glob) => !isShared(glob)).map(globOf),
  }));
  for (const [{ task: one, own }, { task: other, own: theirs }] of pairsOf(owners)) {
    if (before.get(one)?.has(other.id) || before.get(other)?.has(one.id)) continue;
    const clash = own.flatMap((a) => theirs.map((b) => [a, b] as const)).find(([a, b]) => overlap(a, b));
    if (!clash) continue;
    problems.push(
      `Tasks \`${one.id}\` (\`${clash[0].text}\`) and \`${other.id}\` (\`${clash[1].text}\`) can own the same path. Narrow one, put one \`after\` the other, or list the path under \`shared\`.`,
    );
  }
  return problems.slice(0, 30);
}
