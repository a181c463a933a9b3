import { cut } from "../../text/cut.ts";
import { code, escapeInline } from "../../text/markdown/escape.ts";
import { formatCount } from "../../text/words.ts";
import type { Issue, Plan, PlannedTask } from "../model/documents.ts";
import { getState, isMerged, isSettled } from "../model/state.ts";
import { getTaskThreads } from "../plans/tasks.ts";
import { bullets, formatAgent, paragraphs, table, takeFitting, withRest } from "./format.ts";
import { formatProblems, quoted } from "./notices.ts";
import { fileList, pullList } from "./repository/batch.ts";

/** A proposal is shown whole if it fits in a comment. Otherwise its longest cells are cut. */
const MAX_PROPOSAL_BYTES = 62_000;

const formatNames = (names: string[], maxBytes = 2000) =>
  withRest(takeFitting(names.map(code), maxBytes, ", ".length), names.length).join(", ");

const formatCell = (text: string) => text.trim().split(/\n+/).map(escapeInline).join("<br>");

/** Nodes are numbered, because an id such as `end` is a keyword in Mermaid. */
function formatGraph(tasks: PlannedTask[], getNote = (_index: number) => "") {
  const node = (id: string) => `t${tasks.findIndex((task) => task.id === id)}`;
  return [
    "```mermaid",
    "flowchart LR",
    ...tasks.map(({ id }, index) => `  ${node(id)}["${id}${getNote(index)}"]`),
    ...tasks.flatMap(({ id, after }) => after.map((other) => `  ${node(other)} --> ${node(id)}`)),
    "```",
  ].join("\n");
}

export function formatProposal(login: string, { tasks, shared }: Plan, reasons: string, waits: boolean) {
  const why = reasons && quoted(reasons, 8000);
  const change = "`/plan <text>` asks for changes.";
  if (tasks.length <= 1) {
    const next = waits ? `\`/plan go\` starts one agent on it, and ${change}` : "One agent starts on it.";
    return paragraphs(
      `@${login} The planner advises against splitting this: it should stay as one task.`,
      why,
      next,
    );
  }
  const within = (room: number) => {
    const rows = tasks.map((task) => [
      code(task.id),
      formatCell(cut(task.do, room)),
      formatCell(cut(task.done ?? "", room)),
      formatNames(task.owns, 2 * room),
      formatNames(task.after, room),
      [task.harness && code(task.harness), task.role && `as ${code(task.role)}`].filter(Boolean).join(" "),
    ]);
    return paragraphs(
      `@${login} A plan of ${formatCount(tasks.length, "task")}.`,
      why,
      table(["Task", "Goal", "Done when", "Owns", "After", "Agent"], rows),
      shared.length > 0 && `Any task may change ${formatNames(shared, 8000)}.`,
      formatGraph(tasks),
      waits ? `\`/plan go\` starts it, and ${change}` : "It starts now.",
    );
  };
  for (let room = 40_000; ; room = Math.floor(room * 0.6)) {
    const text = within(room);
    if (Buffer.byteLength(text) <= MAX_PROPOSAL_BYTES || room < 20) return text;
  }
}

export function planStatus(issue: Issue): string | undefined {
  const threads = getTaskThreads(issue, issue.plan?.id);
  const tasks = threads.flatMap(({ planTask }) => planTask ?? []);
  if (tasks.length === 0) return undefined;
  const states = threads.map((thread) => (isMerged(thread) ? "landed" : getState(thread)));
  const rows = threads.map(({ id, planTask, pull, agent }, index) => [
    planTask?.issue ? `#${planTask.issue}` : code(planTask?.id ?? ""),
    `\`${id}\``,
    states[index] ?? "",
    pull ? `#${pull.number}` : "",
    formatNames(planTask?.owns ?? [], 6000 / tasks.length),
    formatAgent(agent),
  ]);
  const givenUp = threads.filter((thread) => isSettled(thread) && !isMerged(thread)).map(({ id }) => id);
  const closing = issue.plan?.partial
    ? " Close the issue yourself when all is done."
    : givenUp.length > 0
      ? ` The issue does not close by itself without ${formatNames(givenUp)}.`
      : " The issue closes when all have.";
  return paragraphs(
    `**Plan: ${threads.filter(isMerged).length} of ${formatCount(tasks.length, "task")} landed.**${threads.every(isMerged) ? "" : closing}`,
    formatGraph(tasks, (index) => `<br>${states[index]}`),
    table(["Task", "Thread", "State", "Pull request", "Owns", "Harness"], rows),
  );
}

export const planMistakes = (problems: string[]) =>
  paragraphs("The plan has mistakes:", formatProblems(problems));
export const keepsFailing = (problems: string[]) =>
  paragraphs("The planner's plan failed its check three times:", formatProblems(problems));

export const leftOut = (names: string[]) =>
  `${names.join(", ")} got no task here, since a sub-issue in another repository, or with a thread of its own, is worked on there. Close this issue yourself when all is done.`;

export const stillAtWork = (ids: string[]) =>
  `Work on this issue is already under way in ${formatNames(ids)}. To end it first, comment \`/settle ${ids[0]}\`.`;

export const PLAN_EDITED =
  "The plan in the issue was edited, but the tasks go on as they were started. To start the new one instead, take the label off and comment `/plan`.";

export const mergedIntoDeadEnd = (login: string, pull: number, branch: string) =>
  `@${login} #${pull} was merged into ${code(branch)} after that branch's own pull request had ended, so its work has not reached the base. Open a pull request from that branch, and close this issue yourself.`;

export const containsClosedPull = (pull: number, closed: number) =>
  `#${pull} contains the commits of #${closed}, which is closed. Reopen that, or merge its alternative, then ask again.`;

export const prerequisitesConflict = ({ pulls, files }: { pulls: number[]; files: string[] }) =>
  `It comes after ${pullList(pulls)}, which conflict in ${fileList(files)}. It starts when that is repaired or resolved.`;

export const noRepairComes = (
  login: string,
  thread: string,
  conflict: { pulls: number[]; files: string[] },
) =>
  paragraphs(
    `@${login} Thread \`${thread}\` cannot start. ${prerequisitesConflict(conflict)}`,
    `No automatic repair will come. \`/stack #${conflict.pulls[0]}\` on #${conflict.pulls.at(-1)} has an agent resolve it, or \`/sync\` if one of them has landed. \`/resume ${thread}\` starts the task now, without the work that conflicts.`,
  );

export const conflictMarkersRemain = (files: string[], thread: string) =>
  `The tasks that this one comes after conflict, and conflict markers are left in ${fileList(files)}. Nothing was pushed. \`/agent ${thread} Resolve the conflict markers\` has the agent remove them.`;

export const cannotStartAfresh = ({ pulls, files }: { pulls: number[]; files: string[] }) =>
  `This task comes after ${pullList(pulls)}, which conflict in ${fileList(files)}, so it cannot start afresh. Ask again when that is resolved.`;

export const OUT_OF_SCOPE = "You changed files that your task does not own.";
export const outOfScopeInstructions = (files: string[], owns: string[]) =>
  paragraphs(
    bullets(files),
    `Your task owns only: ${owns.join(", ")}`,
    "Put those files back as they were, and solve the problem within your own. If that cannot be done, keep the change and say why: the pull request is then a draft, for a person to decide.",
  );

export const formatOutOfScopeFiles = (files: string[]) =>
  paragraphs(
    `**Files outside the task's paths are changed:** ${formatNames(files, 6000)}.`,
    "`/agent <text>` has the agent put them back, and `/plan own <path>…` lets the task keep them.",
  );

export const leftOutOfStart = (pulls: number[]) =>
  `Your worktree lacks the work of ${pullList(pulls)}, which conflicts with that of the other tasks that yours comes after.`;

export const isATask = (parent: number) =>
  `Nothing was started, because this issue is a task of #${parent} already, and its status is shown there. To start a separate agent here anyway, comment \`/agent\`.`;
