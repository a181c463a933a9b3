import { weighChange, weighWithoutRun } from "../../checks/evidence.ts";
import type { NoChecks } from "../../checks/local-commands.ts";
import { type LocalChecks, openLocalChecks } from "../../checks/local-open.ts";
import { buildEvidenceReport } from "../../checks/report.ts";
import { failsOnBase, getVerdictKind, isGreen, type Verdict } from "../../checks/verdict.ts";
import type { Batch } from "../../merge/contract.ts";
import { ConfigError } from "../../text/errors.ts";
import { shortSha } from "../../text/words.ts";
import { formatDifferences, formatVerdict } from "../format-evidence.ts";
import { DETECTED_FAILS, formatCause } from "../format-report.ts";
import { adviseOnNoChecks, buildRequest, note, parseRunFlags, type RunFlags } from "../run-flags.ts";
import { type LocalBatch, withBatch } from "../with-batch.ts";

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

function listAdvice(verdict: Verdict, { base }: Batch, checks: LocalChecks | NoChecks): string[] {
  if (typeof checks === "string") return [adviseOnNoChecks(checks, base.name)];
  if (getVerdictKind(verdict) === "weakened")
    return ["Restore the tests and the checks. If they are meant to change, tell the reviewer why."];
  if (verdict.steps.some(({ result, cutShort }) => result !== "passed" && cutShort))
    return ["The command was cut short. If it only needs more time, raise --timeout."];
  if (!failsOnBase(verdict)) return [];
  const [cause] = verdict.steps.flatMap(
    ({ result, log }) => (result === "base-fails" && checks.findCause(verdict.base, log)) || [],
  );
  if (cause) return [formatCause(cause)];
  const { setup, detected } = checks.commands;
  const advice = [
    detected?.verify ? DETECTED_FAILS : "Fix the command or the base, and try again.",
    !setup &&
      !detected?.verify &&
      "Each run is in a clean checkout, so it may need --setup, as in --setup 'npm ci'.",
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
    note(`Comparing ${ref} with ${batch.base.name}, where they part at ${shortSha(base)}`);
    const tips = [
      { name: base === batch.base.commit ? batch.base.name : shortSha(base), commit: base },
      { name: ref, commit },
    ];
    const checks = await openLocalChecks(
      { ...(await buildRequest(opened, limits, tips)), onCheckout: (purpose) => note(`Checking ${purpose}`) },
      flags,
    );
    const verdict = await (typeof checks === "string"
      ? weighWithoutRun(mirror, base, commit, checks)
      : weighChange(checks.settings, base, commit));
    signal.throwIfAborted();
    const advice = listAdvice(verdict, batch, checks);
    if (flags.json) for (const text of [...formatDifferences(verdict), ...advice]) note(text);
    console.log(flags.json ? JSON.stringify(buildEvidenceReport(verdict)) : formatVerdict(verdict, advice));
    return isGreen(verdict) ? 0 : 1;
  });
}
