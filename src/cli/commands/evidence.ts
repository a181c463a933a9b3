import { weighChange, weighWithoutRun } from "../../checks/evidence.ts";
import { buildLocalChecks } from "../../checks/local.ts";
import { buildEvidenceReport } from "../../checks/report.ts";
import { failsOnBase, getVerdictKind, isGreen, type Verdict } from "../../checks/verdict.ts";
import type { Commands } from "../../config/schema/commands.ts";
import { REPOSITORY_CONFIG_PATH } from "../../config/schema/repository.ts";
import { resolveCommands } from "../../environment/detect.ts";
import { openFilesAt } from "../../worktrees/files.ts";
import type { Batch } from "../../merge/contract.ts";
import { ConfigError } from "../../text/errors.ts";
import { shortSha } from "../../text/words.ts";
import { readConfigAt, readTestReports } from "../../worktrees/local/config.ts";
import { formatVerdict } from "../format-evidence.ts";
import { note, openShell, parseRunFlags, type RunFlags } from "../run-flags.ts";
import { type LocalBatch, withBatch } from "../with-batch.ts";

/** They never come from the change, which would then choose how it is judged. */
async function readCommands({ mirror, base }: Batch, { run, setup }: RunFlags): Promise<Commands> {
  if (run !== undefined)
    return {
      setup,
      verify: [run],
      reports: await readTestReports(mirror, base.commit, note),
      tools: {},
      services: {},
      required: [],
      fromCi: [],
      leftToCi: [],
    };
  const parsed = await readConfigAt(mirror, base.commit);
  if ("problems" in parsed) {
    const lead = `The config of \`${base.name}\` has mistakes. Fix them there, or name the command with --run.`;
    throw new ConfigError([lead, ...parsed.problems]);
  }
  const commands = await resolveCommands(parsed.config, openFilesAt(mirror, base.commit));
  return { ...commands, setup: setup ?? commands.setup };
}

/** The commit of the change, and the one where it parts from the base. */
async function findChange({ batch, repository }: LocalBatch): Promise<{ commit: string; base: string }> {
  const { mirror, base: tip, branches } = batch;
  const [{ name, commit } = tip] = branches;
  if (await repository.hasChangesOn(commit))
    note(
      `The working tree has uncommitted changes. They are not part of ${name}: commit them to have them checked.`,
    );
  const base = await mirror.mergeBase(tip.commit, commit);
  if (base !== undefined && base !== commit) return { commit, base };
  throw new ConfigError(
    `\`${name}\` has no commit that \`${tip.name}\` lacks, so there is no change to check. ` +
      "Commit the change first, or give --base a commit from before it.",
  );
}

function listAdvice(verdict: Verdict, { base }: Batch, { setup }: Commands): string[] {
  const useRun = "Name the command, as in --run 'npm test'";
  if (verdict.unverified === "undetected")
    return [
      `No tests were detected in ${base.name}. ${useRun}, or set \`verify\` in its ${REPOSITORY_CONFIG_PATH}.`,
    ];
  if (verdict.unverified)
    return [`The config of ${base.name} has \`verify: ${verdict.unverified}\`, so nothing ran. ${useRun}.`];
  if (getVerdictKind(verdict) === "weakened")
    return ["Restore the tests and the checks. If they are meant to change, tell the reviewer why."];
  if (verdict.steps.some(({ result, cutShort }) => result !== "passed" && cutShort))
    return ["The command was cut short. If it only needs more time, raise --timeout."];
  if (!failsOnBase(verdict)) return [];
  const advice = [
    "Fix the command or the base, and try again.",
    !setup && "Each run is in a clean checkout, so it may need --setup, as in --setup 'npm ci'.",
    verdict.base !== base.commit && `If ${base.name} has been fixed since, merge it into the change.`,
  ];
  return [advice.filter(Boolean).join("\n")];
}

export function run(ref: string, flags: RunFlags): Promise<number> {
  const limits = parseRunFlags(flags);
  return withBatch([ref], flags, async (opened) => {
    const { batch, signal } = opened;
    const { mirror } = batch;
    const { commit, base } = await findChange(opened);
    const commands = await readCommands(batch, flags);

    async function weigh({ setup, verify, env, reports }: Commands): Promise<Verdict> {
      if (!Array.isArray(verify)) return weighWithoutRun(mirror, base, commit, verify);
      const shell = await openShell(opened, limits, env);
      if (flags.run === undefined) {
        if (setup) note(`  setup:  ${setup}`);
        for (const command of verify) note(`  verify: ${command}`);
      }
      const onCheckout = (purpose: string) => note(`Checking ${purpose}`);
      return weighChange(buildLocalChecks({ ...shell, setup, verify, reports, onCheckout }), base, commit);
    }

    note(`Comparing ${ref} with ${batch.base.name}, where they part at ${shortSha(base)}`);
    const verdict = await weigh(commands);
    signal.throwIfAborted();
    const advice = listAdvice(verdict, batch, commands);
    if (flags.json) for (const text of advice) note(text);
    console.log(flags.json ? JSON.stringify(buildEvidenceReport(verdict)) : formatVerdict(verdict, advice));
    return isGreen(verdict) ? 0 : 1;
  });
}
