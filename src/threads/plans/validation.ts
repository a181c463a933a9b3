import { parseAgentChoice } from "../../config/schema/harnesses.ts";
import { didYouMean } from "../../text/nearest.ts";
import { MAX_THREADS } from "../issue/transitions.ts";
import type { Issue, Plan, PlannedTask } from "../model/documents.ts";
import type { HarnessNames } from "../model/inputs.ts";
import { createMatcher, overlap, parseGlob } from "./globs.ts";

/** The tasks that a task comes after, directly or not. Includes the task itself if it is part of a cycle. */
export function getAllPrerequisiteIds(tasks: PlannedTask[], { after }: PlannedTask): Set<string> {
  const before = new Set(after);
  for (const id of before)
    for (const other of tasks.find((task) => task.id === id)?.after ?? []) before.add(other);
  return before;
}

export interface PlanOptions {
  harnessNames: HarnessNames;
  /** Absent if not known yet. An unknown role then fails its task later. */
  roles?: string[];
}

const allPairs = <Item>(items: Item[]) =>
  items.flatMap((one, index) => items.slice(index + 1).map((other) => [one, other] as const));

function describeUnknown(kind: string, name: string, known: string[]): string {
  const all = known.length > 0 ? `There are: ${known.join(", ")}.` : "There are none.";
  return `There is no ${kind} \`${name}\`. ${didYouMean(name, known) ?? all}`;
}

/** Returns the plan's problems as sentences. With `strict`, each task must say what it owns and when it is done. */
export function validatePlan(
  { config, threads }: Issue,
  { tasks, shared }: Plan,
  options: PlanOptions,
  { strict = false } = {},
): string[] {
  const max = config.plan["max-tasks"];
  if (tasks.length > max)
    return [`The plan has ${tasks.length} tasks, and may have ${max} (\`plan.max-tasks\`).`];
  if (Math.max(1, tasks.length) + threads.length > MAX_THREADS)
    return [
      `The plan has ${tasks.length} tasks, and this issue has room for ${MAX_THREADS - threads.length} more threads.`,
    ];

  const ids = tasks.map(({ id }) => id);
  const before = new Map(tasks.map((task) => [task, getAllPrerequisiteIds(tasks, task)]));
  const problems = tasks.flatMap((task, index) => {
    const { id, after, role, owns, done } = task;
    const harness = task.harness && parseAgentChoice(task.harness).harness;
    const split = strict && tasks.length > 1;
    return [
      ids.indexOf(id) !== index && "Another task has the same id.",
      ...after.map((other) => !ids.includes(other) && describeUnknown("task", other, ids)),
      harness &&
        !options.harnessNames.includes(harness) &&
        describeUnknown("harness", harness, options.harnessNames),
      role && options.roles && !options.roles.includes(role) && describeUnknown("role", role, options.roles),
      split && owns.length === 0 && "It needs `owns`.",
      split && !done && "It needs `done`.",
    ].flatMap((problem) => (problem ? `Task \`${id}\`: ${problem}` : []));
  });

  const cycle = tasks.filter((task) => before.get(task)?.has(task.id)).map(({ id }) => `\`${id}\``);
  if (cycle.length > 0)
    problems.push(`\`after\` forms a cycle through ${cycle.join(", ")}, so none of them could start.`);

  const common = [...shared, ...config.plan.shared];
  const isCommon = createMatcher(common);
  const isShared = (glob: string) => common.includes(glob) || (!/[*?{]/.test(glob) && isCommon(glob));
  const owners = tasks.map((task) => ({
    task,
    own: task.owns.filter((glob) => !isShared(glob)).map(parseGlob),
  }));
  for (const [{ task: one, own }, { task: other, own: theirs }] of allPairs(owners)) {
    if (before.get(one)?.has(other.id) || before.get(other)?.has(one.id)) continue;
    const conflict = own.flatMap((a) => theirs.map((b) => [a, b] as const)).find(([a, b]) => overlap(a, b));
    if (!conflict) continue;
    problems.push(
      `Tasks \`${one.id}\` (\`${conflict[0].text}\`) and \`${other.id}\` (\`${conflict[1].text}\`) can own the same path. Narrow one, put one \`after\` the other, or list the path under \`shared\`.`,
    );
  }
  return problems.slice(0, 30);
}
