// Turns a workflow into the legs of its Linux jobs, each after the jobs that it needs.
import { posix } from "node:path";
import type { LeftToCi } from "../../../config/schema/environment.ts";
import type { Files } from "../../project.ts";
import { type Budget, UnreadableError } from "../budget.ts";
import { Expression, parseTemplate } from "./document.ts";
import { Open, resolve, type Scope, type Table } from "./expressions.ts";
import { listCombinations, listValues } from "./matrix.ts";
import { type Leg, REASONS, type Variables } from "../model.ts";
import { callSchema, type Job, table, texts, type Workflow, workflowSchema } from "./schema.ts";
import { readServices, toContainer } from "./services.ts";
import { judgeCondition, type Walk, walkSteps } from "./steps.ts";
import { isKnown } from "../unknown.ts";

export const SETUP_JOB = "copilot-setup-steps";
const JOB_BUDGET = 3_000_000;
const LEG_COST = 1000;
const MAX_DEPTH = 4;
const OTHER_SYSTEMS: [RegExp, string][] = [
  [/\bwin(dows|\d|\b)/i, "it runs on Windows"],
  [/\b(mac(os)?|osx|darwin)\b/i, "it runs on macOS"],
  [/\b(arm(64|v\d)?|aarch64|s390x|ppc64(le)?|riscv64)\b/i, "it runs on another processor"],
];

export interface Reading {
  files: Files;
  fixed: Variables;
  budget: Budget;
  legs: Leg[];
  left: LeftToCi[];
}

/** How a workflow came to run. */
export interface Run {
  id: string;
  /** The name of the job that called it. */
  name?: string;
  contexts: Table;
  isFiltered: boolean;
  depth: number;
}

export function parseWorkflow(source: string): Workflow {
  const workflow = workflowSchema.parse(parseTemplate("workflow", source));
  if (Object.keys(workflow.jobs).length === 0) throw new UnreadableError("it is not a valid workflow");
  return workflow;
}

/** Anything that a library throws on strange input also ends only the one job or file. */
export const explainFailure = (error: unknown) =>
  error instanceof UnreadableError ? error.message : "Coppice cannot read it";

function orderJobs(jobs: Workflow["jobs"]): [string, Job][] {
  const ordered = new Map<string, Job>();
  const seen = new Set<string>();
  function visit(id: string): void {
    const job = Object.hasOwn(jobs, id) && !seen.has(id) ? jobs[id] : undefined;
    if (!job) return;
    seen.add(id);
    for (const needed of job.needs) visit(needed);
    ordered.set(id, job);
  }
  for (const id of Object.keys(jobs)) visit(id);
  return [...ordered];
}

async function callWorkflow(job: Job, scope: Scope, run: Run, reading: Reading): Promise<void> {
  if (!job.uses.startsWith("./")) throw new UnreadableError(REASONS.remote);
  if (run.depth >= MAX_DEPTH) throw new UnreadableError("its workflows call each other too deeply");
  const source = await reading.files.read(posix.join("/", job.uses).slice(1));
  if (source === undefined) throw new UnreadableError(`its workflow ${job.uses} is missing`);
  scope.budget.spend(source.length);
  const workflow = parseWorkflow(source);
  const defaults = Object.entries(callSchema.parse(workflow.on.workflow_call).inputs).map(([name, input]) => [
    name,
    resolve(input.default, scope) ?? (input.type === "boolean" ? false : ""),
  ]);
  const inputs = { ...Object.fromEntries(defaults), ...table.parse(resolve(job.with, scope)) };
  const called = { ...run, contexts: { ...run.contexts, inputs }, depth: run.depth + 1 };
  await addJobs(workflow, called, { ...reading, budget: scope.budget });
}

/** Returns the job's outputs. */
async function addLeg(
  workflow: Workflow,
  job: Job,
  outer: Scope,
  leg: Pick<Leg, "jobId" | "name" | "isFiltered" | "isSetupOnly" | "hasEnvironment">,
  reading: Reading,
) {
  const top = texts.parse(resolve(workflow.env, outer));
  const withEnv = { ...outer, contexts: { ...outer.contexts, env: top } };
  const container = toContainer(resolve(job.container, withEnv));
  const shared = { ...container.env, ...top, ...texts.parse(resolve(job.env, withEnv)) };
  const { context, hosts, ...services } = readServices(
    resolve(job.services, { ...outer, contexts: { ...outer.contexts, env: shared } }),
    container.image !== "",
  );
  const scope = {
    ...outer,
    contexts: { ...outer.contexts, job: new Open({ status: "success", services: context }) },
  };
  const walk: Walk = {
    files: reading.files,
    fixed: reading.fixed,
    hosts,
    shared,
    paths: [],
    checkoutPath: "",
    steps: [],
  };
  const defaults = { ...workflow.defaults.run, ...job.defaults.run };
  const steps = await walkSteps(job.steps, scope, walk, { id: "", defaults, own: {}, callers: [] });
  const values = listValues(outer.contexts.matrix).filter(isKnown);
  reading.legs.push({ ...leg, ...services, values, steps: walk.steps, image: container.image });
  return texts.parse(
    resolve(job.outputs, { ...scope, contexts: { ...scope.contexts, steps, env: walk.shared } }),
  );
}

async function addJob(workflow: Workflow, id: string, job: Job, outer: Scope, run: Run, reading: Reading) {
  const leg = {
    jobId: run.id,
    name: run.name ?? id,
    isFiltered: run.isFiltered,
    isSetupOnly: id === SETUP_JOB,
    hasEnvironment: Boolean(job.environment),
  };
  let outputs: Table | undefined;
  let elsewhere: string | undefined;
  for (const matrix of listCombinations(resolve(job.strategy.matrix, outer))) {
    outer.budget.spend(LEG_COST);
    const scope = { ...outer, contexts: { ...outer.contexts, matrix } };
    if (resolve(job["continue-on-error"], scope) === true) continue;
    const labels = listValues(resolve(job["runs-on"], scope)).join(" ");
    const other = OTHER_SYSTEMS.find(([pattern]) => pattern.test(labels))?.[1];
    if (other) elsewhere ??= other;
    else if (job.uses) outputs = await callWorkflow(job, scope, run, reading).then(() => ({}));
    else outputs = await addLeg(workflow, job, scope, leg, reading);
  }
  if (elsewhere && !outputs) throw new UnreadableError(elsewhere);
  return outputs ?? {};
}

export async function addJobs(workflow: Workflow, run: Run, reading: Reading): Promise<void> {
  const results = new Map<string, { result: string; outputs: Table | Open }>();
  for (const [id, job] of orderJobs(workflow.jobs)) {
    const name = [run.name, typeof job.name === "string" && job.name ? job.name : id]
      .filter(Boolean)
      .join(" / ");
    const needs = Object.fromEntries(job.needs.map((needed) => [needed, results.get(needed)]));
    const scope = { contexts: { ...run.contexts, needs }, budget: reading.budget.share(JOB_BUDGET) };
    const count = reading.legs.length;
    results.set(id, { result: "success", outputs: new Open() });
    try {
      const condition = job.if instanceof Expression ? job.if.text : job.if;
      const runsAnyway = typeof condition === "string" && /\b(always|cancelled|failure)\(/.test(condition);
      const followsSkipped = Object.values(needs).some((needed) => needed?.result === "skipped");
      const runs = followsSkipped && !runsAnyway ? false : judgeCondition(job.if, scope);
      if (runs === false) results.set(id, { result: "skipped", outputs: {} });
      else if (runs !== true) throw new UnreadableError(runs);
      else {
        const outputs = await addJob(
          workflow,
          id,
          job,
          scope,
          { ...run, id: `${run.id}/${id}`, name },
          reading,
        );
        results.set(id, { result: "success", outputs: new Open(outputs) });
      }
    } catch (error) {
      reading.legs.length = count;
      // Within a called workflow, the budget that ran out may be the caller's.
      if (run.depth > 0 && explainFailure(error) === REASONS.tooLarge) throw error;
      reading.left.push({ step: name, reason: explainFailure(error) });
    }
  }
}
