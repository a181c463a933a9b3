import { posix } from "node:path";
import type { CiChecks } from "../contract.ts";
import type { Files } from "../project.ts";
import { Budget, UnreadableError } from "./budget.ts";
import { combinePlans } from "./combine/combine.ts";
import { type Findings, judgeShell } from "./judge/effects.ts";
import { addJobs, explainFailure, parseWorkflow, type Reading, SETUP_JOB } from "./parse/jobs.ts";
import { type Plan, REASONS, type WorkflowContext } from "./model.ts";
import { planLeg } from "./judge/plan.ts";
import { ProjectFiles } from "./judge/project-files.ts";
import { createContexts, findTrigger } from "./parse/triggers.ts";

const MAX_WORKFLOWS = 200;
const MAX_LEGS = 1000;
/** In characters of work: parsing YAML, filling in expressions, and following scripts and paths. */
const BUDGETS = {
  yaml: 1_000_000,
  expressions: 8_000_000,
  shell: 4_000_000,
  script: 1_000_000,
  leg: 300_000,
  workflow: 4_000_000,
  files: 5_000_000,
};
/** A large file is refused before it is parsed, so it costs no more than this. */
const MAX_FILE_COST = 128 * 1024;
const MAY_COUNT = new RegExp(`pull_request\\b|push|merge_group|${SETUP_JOB}`);

async function addWorkflow(path: string, reading: Reading, yaml: Budget, branch?: string): Promise<void> {
  const source = await reading.files.read(path);
  if (source === undefined || !MAY_COUNT.test(source)) return;
  yaml.spend(Math.min(source.length, MAX_FILE_COST));
  const workflow = parseWorkflow(source);
  const trigger = findTrigger(workflow, branch);
  const setupJob = workflow.jobs[SETUP_JOB];
  if (trigger && "event" in trigger) {
    const run = {
      id: path,
      contexts: createContexts(trigger.event, branch),
      isFiltered: trigger.isFiltered,
      depth: 0,
    };
    await addJobs(workflow, run, reading);
  } else if (setupJob) {
    const run = { id: path, contexts: createContexts("dynamic", branch), isFiltered: false, depth: 0 };
    await addJobs({ ...workflow, jobs: { [SETUP_JOB]: setupJob } }, run, reading);
  } else if (trigger) throw new UnreadableError(trigger.left);
}

export async function findChecks(
  paths: string[],
  source: Files,
  context: WorkflowContext,
): Promise<CiChecks> {
  // A file that git failed to read is no fault of a workflow, and a result with fewer checks must not be cached.
  const failures: unknown[] = [];
  const watch = <Result>(answer: Promise<Result>) =>
    answer.catch((error: unknown) => {
      failures.push(error);
      throw error;
    });
  const files: Files = {
    read: (path) => watch(source.read(path)),
    list: (folder) => watch(source.list(folder)),
  };
  const createBudget = (name: keyof typeof BUDGETS) => new Budget(BUDGETS[name], REASONS.tooLarge);
  const reading: Reading = {
    files,
    fixed: context.env,
    budget: createBudget("expressions"),
    legs: [],
    left: [],
  };
  const [yaml, shell] = [createBudget("yaml"), createBudget("shell")];
  for (const [index, path] of paths.entries())
    try {
      if (index >= MAX_WORKFLOWS) throw new UnreadableError("there are too many workflows");
      await addWorkflow(
        path,
        { ...reading, budget: reading.budget.share(BUDGETS.workflow) },
        yaml,
        context.branch,
      );
    } catch (error) {
      reading.left.push({ step: posix.basename(path), reason: explainFailure(error) });
    }

  const projectFiles = new ProjectFiles(files, createBudget("files"));
  const judged = new Map<string, Findings>();
  async function judge(text: string, folder: string, allowsGenerated: boolean): Promise<Findings> {
    const key = `${allowsGenerated} ${folder}\n${text}`;
    const findings =
      judged.get(key) ??
      (await judgeShell(text, folder, allowsGenerated, {
        files: projectFiles,
        budget: shell.share(BUDGETS.script),
      }));
    judged.set(key, findings);
    return { ...findings };
  }
  const plans: Plan[] = [];
  for (const leg of reading.legs)
    try {
      if (plans.length >= MAX_LEGS) throw new UnreadableError("there are too many jobs");
      plans.push(await planLeg(leg, { files: projectFiles, judge, budget: shell.share(BUDGETS.leg) }));
    } catch (error) {
      reading.left.push({ step: leg.name, reason: explainFailure(error) });
    }
  const checks = await combinePlans(plans, reading.left, context, judge);
  if (failures.length > 0) throw failures[0];
  return checks;
}
