import { code } from "../../../text/markdown/escape.ts";
import { formatTime } from "../format.ts";
import { formatCappedList } from "./batch.ts";

export const checkList = (names: string[]) => formatCappedList(names.map(code), 10);
export const despite = (names: string[]) => names.map((name) => ` --despite ${name}`).join("");

/** The command that would land the same PRs, with these checks overridden too. */
const override = (command: string, names: string[]) => code(`${command}${despite(names)}`);

export const CHECK_STOPS = {
  checksFail: (pull: number, names: string[], base: string, command: string) =>
    `${checkList(names)} did not pass on #${pull}, and ${names.length > 1 ? "do" : "does"} not fail on ${code(base)}. Fix or re-run ${names.length > 1 ? "them" : "it"} and ask again, or type ${override(command, names)}.`,
  checksOverdue: (pull: number, names: string[], command: string) =>
    `${checkList(names)} on #${pull} did not end within \`together.deadline\`. Ask again when there is a result, or type ${override(command, names)}.`,
};

export const CHECK_WAITS = {
  checks: (pull: number, names: string[]) =>
    `the required check${names.length > 1 ? "s" : ""} ${formatCappedList(names.map(code))} on #${pull}`,
  running: (pull: number, names: string[], until: number) =>
    `${checkList(names)} to end on #${pull} (until ${formatTime(until)})`,
};
