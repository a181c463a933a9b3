import { code } from "../../../text/markdown/escape.ts";
import { formatTime } from "../format.ts";
import { type AbsentResult, explainAbsentResults, WHY_NO_RUN } from "../missing-checks.ts";
import { formatCappedList } from "./batch.ts";

export const checkList = (names: string[]) => formatCappedList(names.map(code), 10);
export const despite = (names: string[]) => names.map((name) => ` --despite ${name}`).join("");

/** The command that would land the same PRs, with these checks overridden too. */
const override = (command: string, names: string[]) => code(`${command}${despite(names)}`);

const WHY_MISSING = `${WHY_NO_RUN} A new base starts none either: push to the pull request, or close and reopen it.`;

export const CHECK_STOPS = {
  checksFail: (pull: number, names: string[], base: string, command: string) =>
    `${checkList(names)} did not pass on #${pull}, and ${names.length > 1 ? "do" : "does"} not fail on ${code(base)}. Fix or re-run ${names.length > 1 ? "them" : "it"} and ask again, or type ${override(command, names)}.`,
  checksOverdue: (pull: number, names: string[], command: string) =>
    `${checkList(names)} on #${pull} did not end within \`together.deadline\`. Ask again when there is a result, or type ${override(command, names)}.`,
  requiredOverdue: (pull: number, base: string, checks: AbsentResult[], reported: string[]) =>
    `${code(base)} requires ${checkList(checks.map(({ name }) => name))}, which did not pass on #${pull} within \`together.deadline\`. ${explainAbsentResults(checks, reported, WHY_MISSING)} Ask again when ${checks.length > 1 ? "they have" : "it has"} passed.`,
};

const NEEDS: Record<string, string> = {
  cancelled: "cancelled: re-run it",
  stale: "stale: re-run it",
  action_required: "needs action",
};

export const CHECK_WAITS = {
  checks(pull: number, checks: AbsentResult[]) {
    const names = checks.map(({ name, state, conclusion = "" }) =>
      state === "stopped" || state === "failed"
        ? `${code(name)} (${NEEDS[conclusion] ?? "failed: fix or re-run it"})`
        : code(name),
    );
    return `the required check${names.length > 1 ? "s" : ""} ${formatCappedList(names)} on #${pull}`;
  },
  failed: (pull: number, names: string[]) =>
    `${checkList(names)} to pass on #${pull} (fix or re-run ${names.length > 1 ? "them" : "it"}, or type ${override("/land", names)})`,
  start: (pull: number) => `CI to run on #${pull}`,
  running: (pull: number, names: string[], until: number) =>
    `${checkList(names)} to end on #${pull} (until ${formatTime(until)})`,
};
