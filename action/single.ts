import { info } from "@actions/core";
import type { CheckSettings } from "../src/checks/contract.ts";
import { weighChange } from "../src/checks/evidence.ts";
import { failsOnBase, getVerdictKind, type Verdict, weakensChecks } from "../src/checks/verdict.ts";
import { combine } from "../src/merge/combine.ts";
import type { Batch } from "../src/merge/contract.ts";
import type { Proof } from "../src/merge/search/contract.ts";
import type { FindApprover } from "./approvals.ts";
import type { Inputs } from "./inputs.ts";
import { inRun } from "./runner.ts";
import type { Member } from "./target.ts";
import { NO_PROOF, type Verified } from "./verified.ts";

/** Names a command that an input gave by that input, since it may hold a secret. */
function hideCommands(verdict: Verdict, { run, setup }: Inputs): Verdict {
  const hide = (command: string) => (command === run ? "run" : command === setup ? "setup" : command);
  const { steps, evidence } = verdict;
  return {
    ...verdict,
    steps: steps.map((step) => ({ ...step, command: hide(step.command) })),
    evidence: evidence && {
      ...evidence,
      flaky: evidence.flaky.map((test) => (test.file ? test : { ...test, name: hide(test.name) })),
      notOnBase: evidence.notOnBase?.map(hide),
      endedEarly: evidence.endedEarly?.map(hide),
    },
  };
}

/** The verdict in the terms of a search, from which the outputs and the exit code follow. */
function toFindings(verdict: Verdict, name: string): Partial<Proof> {
  const log = verdict.steps
    .filter(({ result }) => result !== "passed")
    .map((step) => `$ ${step.command}\n${step.log.trimEnd()}\n(${step.ending})`)
    .join("\n\n");
  const failure = { names: [name], leftOut: name, log };
  switch (getVerdictKind(verdict)) {
    case "proved":
    case "passes":
      return { passing: [name], commit: verdict.commit, tree: verdict.tree };
    case "fails":
      return { failing: [failure] };
    case "weakened":
      return { failing: [{ ...failure, weakened: true }] };
    case "unverified":
      return { unverified: [name], baseFails: failsOnBase(verdict), baseLog: log };
  }
}

/** One pull request needs no search: it is merged into its base, and weighed against that once. */
export async function verifySingle(
  batch: Batch,
  pull: Member,
  settings: CheckSettings,
  inputs: Inputs,
  findApprover: FindApprover,
): Promise<Verified> {
  const { base } = batch;
  const { name } = pull;
  const merged = await combine(batch);
  if (merged.kind === "conflict") {
    const conflicts: Proof["conflicts"] = [{ between: [base.name, name], files: merged.files }];
    return { proof: { ...NO_PROOF, conflicts, held: [{ name, why: "conflict", by: base.name }] } };
  }
  const weighed = await inRun(1, `${base.name} + ${name}`, () =>
    weighChange(settings, base.commit, merged.commit),
  );
  const acceptedBy = weakensChecks(weighed) ? await findApprover(pull) : undefined;
  const verdict = hideCommands({ ...weighed, acceptedBy }, inputs);
  info(`Verdict: ${getVerdictKind(verdict)}`);
  const flaky = Boolean(verdict.evidence?.flaky.length);
  const settled = merged.steps.flatMap((step) => step.settled);
  return { verdict, proof: { ...NO_PROOF, runs: 1, flaky, settled, ...toFindings(verdict, name) } };
}
