import type { Issue, Outline, PlannedTask } from "../documents.ts";
import { tasksOf } from "../plans/tasks.ts";
import { isMerged, stateOf } from "../state.ts";
import { cut } from "../text/cut.ts";
import { code, fenced, inline } from "../text/inert.ts";
import { agentName, count, paragraphs, table } from "./figures.ts";
import { quoted } from "./notices.ts";

/** Bytes for all cells of one column, so that a plan of any size fits in a comment. */
const COLUMN = 12_000;

const listOf = (names: string[], room = 2000) => {
  const shown = names.map(code).filter((name) => (room -= Buffer.byteLength(name) + 2) >= 0);
  return [...shown, ...(shown.length < names.length ? [`and ${names.length - shown.length} more`] : [])].join(
    ", ",
  );
};

/** Ids hold nothing that Mermaid would read, but one such as `end` cannot name a node. */
function graphOf(
  tasks: Pick<PlannedTask, "id" | "after">[],
  noteOf: (index: number) => string = () => "",
): string {
  const node = (id: string) => `t${tasks.findIndex((task) => task.id === id)}`;
  return [
    "```mermaid",
    "flowchart LR",
    ...tasks.map(({ id }, index) => `  ${node(id)}["${id}${noteOf(index)}"]`),
    ...tasks.flatMap(({ id, after }) => after.map((other) => `  ${node(other)} --> ${node(id)}`)),
    "```",
  ].join("\n");
}

export function proposed(login: string, { tasks, shared }: Outline, reasons: string, waits: boolean): string {
  const why = reasons && quoted(reasons, 8000);
  const change = "`/plan <text>` has it changed.";
  if (tasks.length <= 1) {
    const next = waits ? `\`/plan go\` starts one agent on it, and ${change}` : "One agent starts on it.";
    return paragraphs(
      `@${login} The planner advises against splitting this: it should stay as one task.`,
      why,
      next,
    );
  }
  const room = COLUMN / tasks.length;
  const rows = tasks.map((task) => [
    code(task.id),
    inline(cut(task.do, room, "start")),
    inline(cut(task.done ?? "", room, "start")),
    listOf(task.owns, room),
    listOf(task.after),
    [task.harness && code(task.harness), task.role && `as ${code(task.role)}`].filter(Boolean).join(" "),
  ]);
  return paragraphs(
    `@${login} A plan of ${count(tasks.length, "task")}.`,
    why,
    table(["Task", "Goal", "Done when", "Owns", "After", "Agent"], rows),
    shared.length > 0 && `Any task may change ${listOf(shared)}.`,
    graphOf(tasks),
    waits ? `\`/plan go\` starts it, and ${change}` : "It starts now.",
  );
}

/** The plan as it stands, for the issue's status. */
export function planStatus(issue: Issue): string | undefined {
  const threads = tasksOf(issue, issue.plan?.id);
  const tasks = threads.flatMap(({ part }) => part ?? []);
  if (tasks.length === 0) return undefined;
  const states = threads.map((thread) => (isMerged(thread) ? "landed" : stateOf(thread)));
  const rows = threads.map(({ id, part, pull, agent }, index) => [
    part?.issue ? `#${part.issue}` : code(part?.id ?? ""),
    `\`${id}\``,
    states[index] ?? "",
    pull ? `#${pull.number}` : "",
    listOf(part?.owns ?? [], 400),
    agentName(agent),
  ]);
  const closing = issue.plan?.partial ? "" : " The issue closes when all have.";
  return paragraphs(
    `**Plan: ${threads.filter(isMerged).length} of ${count(tasks.length, "task")} landed.**${threads.every(isMerged) ? "" : closing}`,
    graphOf(tasks, (index) => `<br>${states[index]}`),
    table(["Task", "Thread", "State", "Pull request", "Owns", "Harness"], rows),
  );
}

const mistakes = (problems: string[]) => fenced(cut(problems.join("\n"), 10_000, "start"));

export const planMistakes = (problems: string[]) => paragraphs("The plan has mistakes:", mistakes(problems));
export const keepsFailing = (problems: string[]) =>
  paragraphs("The planner's plan failed its check three times:", mistakes(problems));
export const SENT_BACK = "Your plan failed its check. Mend it, and give the whole plan again.";

export const leftOut = (names: string[]) =>
  `${names.join(", ")} got no task here, since a sub-issue in another repository, or with a thread of its own, is worked on there. Close this issue yourself when all is done.`;

export const stillAtWork = (ids: string[]) =>
  `This issue has ${listOf(ids)} already. End that first, as with \`/settle ${ids[0]}\`.`;

export const STRAYED = "You changed files that your task does not own.";
export const strayedInto = (files: string[], owns: string[]) =>
  paragraphs(
    files.map((file) => `- ${file}`).join("\n"),
    `Your task owns only: ${owns.join(", ")}`,
    "Put those files back as they were, and solve the problem within your own. If that cannot be done, keep the change and say why: the pull request is then a draft, for a person to decide.",
  );

export const straysOf = (files: string[]) =>
  paragraphs(
    `**Files outside the task's paths are changed:** ${listOf(files, 6000)}.`,
    "`/agent <text>` has the agent put them back, and `/plan own <path>…` lets the task keep them.",
  );

export const markersLeft = (files: string[]) =>
  `The tasks that yours comes after conflict with each other. First resolve the conflict markers in: ${files.join(", ")}`;
