import { error as logError, info, notice, warning } from "@actions/core";
import { ConfigError } from "../src/text/errors.ts";
import { FLAKY_NOTE, hasFinding } from "../src/merge/report.ts";
import { useMachineProxy } from "../src/sandbox/network/machine-proxy.ts";
import { chooseTarget, pullName } from "./target.ts";
import { type Event, readEvent } from "./event.ts";
import { readInputs } from "./inputs.ts";
import { verifyTarget } from "./verify.ts";
import { annotateFailingTests, postComments, setOutputs, writeSummary } from "./publish.ts";
import { openRepository } from "./repository.ts";
import { formatHeadline, type Result } from "./wording.ts";

const FINDING = 1;
const COULD_NOT_RUN = 2;

/**
 * On a pull request's event, the job's check belongs to that pull request. In a label's batch, it therefore fails only
 * for its own findings, and not because a fork's PR was skipped.
 */
function failsJob({ target, proof, inputs }: Result, event: Event): boolean {
  if (event.kind !== "pull") return hasFinding(proof) || Boolean(target.skipped?.length);
  if (!inputs.label || inputs.listed.length > 0) return hasFinding(proof);
  const own = pullName(event.number);
  const sets = [...proof.failing.map(({ names }) => names), ...proof.conflicts.map(({ between }) => between)];
  return !proof.passing.includes(own) || sets.some((names) => names.includes(own));
}

async function main(): Promise<number> {
  await useMachineProxy(process.env);
  const inputs = readInputs();
  const event = readEvent();
  const repository = await openRepository(inputs.token);
  const target = await chooseTarget(repository, event, inputs);
  const result = { target, inputs, ...(await verifyTarget(repository, target, inputs)) };
  setOutputs(result);
  target.notes.push(...(await postComments(repository, result)));
  await writeSummary(result);

  annotateFailingTests(result);
  for (const note of target.notes) notice(note);
  if (result.proof.flaky) warning(FLAKY_NOTE);
  const fails = failsJob(result, event);
  (fails ? logError : info)(formatHeadline(result));
  return fails ? FINDING : 0;
}

process.exitCode = await main().catch((error: unknown) => {
  logError(error instanceof ConfigError ? error.message : `Coppice could not verify. ${String(error)}`);
  return COULD_NOT_RUN;
});
