// The manifests' commands stand in for checks that the workflows do not give. A step that is left must not return as one.
import type { LeftToCi } from "../../../config/schema/environment.ts";
import { isOperand } from "../../syntax/shell.ts";
import { type Judge, NEVER_RUN } from "../judge/effects.ts";
import { type Plan, REASONS } from "../model.ts";
import { splitScript } from "../judge/pieces.ts";
import { identify, type Source } from "./select.ts";
import { unwrap } from "../judge/wrappers.ts";

/** The same for `pytest -v` and `python -m pytest`, and for `npm test` and `npm run test -- --coverage`. */
function nameProgram({ folder, source = "" }: Source): string {
  const { words } = unwrap(source.split(/\s+/));
  return [folder, ...words.filter((word) => isOperand(word) && word !== "run")].join(" ");
}

/** A command that is too large to follow has no reason, as it has in a repository with no workflow. */
async function findReason(command: string, judge: Judge): Promise<string | undefined> {
  const findings = await judge(command, "/", false).catch(() => undefined);
  return findings?.effect.kind === "left" ? findings.effect.reason : undefined;
}

export async function keepHarmless(commands: string[], judge: Judge): Promise<string[]> {
  const kept = [];
  for (const command of commands) if (!(await findReason(command, judge))) kept.push(command);
  return kept;
}

/** `left` names the barred commands that no step names already. `run` holds the parts of the others. */
export async function judgeTests(commands: string[], plans: Plan[], judge: Judge) {
  const result: { barred: string[]; left: LeftToCi[]; run: Source[] } = { barred: [], left: [], run: [] };
  const steps = (commands.length > 0 ? plans : [])
    .flatMap(({ left }) => left)
    .filter(({ reason }) => reason === REASONS.secret || NEVER_RUN.has(reason));
  const programs = new Set(steps.filter(({ reason }) => reason === REASONS.secret).map(nameProgram));
  const sources = new Set(steps.map(identify));
  const reasons = new Set(steps.map(({ reason }) => reason));
  for (const script of commands) {
    const pieces = splitScript({ id: "", script, folder: "/", shell: "", shared: {}, own: {}, paths: [] });
    const isListed = pieces.some((piece) => sources.has(identify(piece)) || programs.has(nameProgram(piece)));
    const reason = isListed || reasons.size === 0 ? undefined : await findReason(script, judge);
    const isAlike = reason !== undefined && reasons.has(reason);
    if (isAlike) result.left.push({ step: script, reason });
    if (isListed || isAlike) result.barred.push(script);
    else result.run.push(...pieces);
  }
  return result;
}
