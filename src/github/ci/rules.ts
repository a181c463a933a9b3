// How the results of CI on one commit are read. Nothing here does I/O.

export interface CheckResult {
  id: number;
  name: string;
  /** The workflow or the App that reports it. Two sources may use one name for different checks. */
  source: string;
  /** The App that reports it. A commit status does not say. */
  app?: number;
  /** `stopped` is an end with no result, as when it was cancelled. */
  state: "running" | "passed" | "failed" | "skipped" | "stopped";
  /** GitHub's word for how it ended. */
  conclusion?: string;
  startedAt: number;
  endedAt?: number;
  suite?: number;
  report: string;
  /** A job of GitHub Actions has the id of its check run, and a log. */
  isJob?: boolean;
  /** It stands for a run of a workflow that no check run shows. */
  isWorkflow?: boolean;
  /** It was stopped, and its workflow also ran for another event. Only branch protection still counts it. */
  isDuplicate?: boolean;
}

export interface WorkflowRun extends Pick<
  CheckResult,
  "id" | "name" | "source" | "state" | "conclusion" | "suite"
> {
  event: string;
  /** When its latest attempt began. */
  startedAt: number;
  updatedAt: number;
}

export interface RequiredCheck {
  name: string;
  /** Absent where any source will do. */
  app?: number;
}

export const passes = ({ state }: { state: string }) => state === "passed" || state === "skipped";
export const isFailed = ({ state }: { state: string }) => state === "failed";

/** A run has no check run for a job that is queued, waits for another, or could not start, as with an invalid matrix. */
export function listUnseenRuns(results: CheckResult[], runs: WorkflowRun[]): CheckResult[] {
  return runs.flatMap((run) => {
    const jobs = results.filter(({ suite }) => suite === run.suite);
    const isRunning = run.state === "running";
    const isSeen = isRunning
      ? jobs.some(({ state }) => state === "running")
      : passes(run) || !jobs.every(passes);
    const name = isRunning ? "GitHub Actions" : run.name;
    return isSeen ? [] : { ...run, name, startedAt: run.updatedAt, report: "", isWorkflow: true };
  });
}

const isLater = (one: WorkflowRun, other: WorkflowRun) =>
  (one.startedAt - other.startedAt || one.id - other.id) > 0;

/** Each run of a workflow leaves its checks on the commit. For each workflow and event, the newest run counts. */
export function selectNewest(results: CheckResult[], runs: WorkflowRun[]): CheckResult[] {
  return results.flatMap((result) => {
    const namesakes = results.filter(({ name, source }) => name === result.name && source === result.source);
    const run = runs.find(({ suite }) => suite === result.suite);
    if (!run) return namesakes.some(({ id }) => id > result.id) ? [] : result;

    // A run that skips all its jobs, as for a label that it ignores, says nothing new.
    const others = runs.filter(
      (other) => other !== run && other.source === run.source && other.state !== "skipped",
    );
    const same = others.filter(({ event }) => event === run.event);
    const newer = same.filter((other) => isLater(other, run) || run.state === "skipped");
    if (namesakes.some(({ suite }) => newer.some((other) => other.suite === suite))) return [];
    const isRerun = run.state === "running" && (result.endedAt ?? Infinity) < run.startedAt;
    // A report that a step has posted may sit in the suite of an earlier run, so only a namesake replaces it.
    if (!passes(result) && !result.report && (newer.length > 0 || isRerun)) return [];
    const ranElsewhere = others.some(({ event, state }) => event !== run.event && state !== "stopped");
    return { ...result, isDuplicate: result.state === "stopped" && ranElsewhere };
  });
}

/**
 * A check's counterparts on the base. One of the same name from another source stands in, as where pushes have a
 * workflow of their own, unless that source also reports it on the head: then they are two different checks.
 */
export function listSameChecks(check: CheckResult, head: CheckResult[], base: CheckResult[]): CheckResult[] {
  const named = base.filter(({ name }) => name === check.name);
  const own = named.filter(({ source }) => source === check.source);
  const isOnHead = (one: CheckResult) =>
    head.some(({ name, source }) => name === one.name && source === one.source);
  return own.length > 0 ? own : named.filter((one) => !isOnHead(one));
}

/** A branch may require a check from one App. A pass by another App then meets nothing, so it gets another name. */
export function renameForeignPasses(results: CheckResult[], required: RequiredCheck[]): CheckResult[] {
  return results.map((result) => {
    const apps = required.flatMap(({ name, app }) => (name === result.name ? (app ?? []) : []));
    const isForeign = result.app !== undefined && apps.length > 0 && !apps.includes(result.app);
    return isForeign && passes(result)
      ? { ...result, name: `${result.name} (not from the required App)` }
      : result;
  });
}

/** The failures that may be why a job was skipped or cancelled: those of its own run. */
function listCauses(results: CheckResult[], { state, isJob, suite }: CheckResult) {
  if (!isJob || (state !== "skipped" && state !== "stopped")) return [];
  return results.filter((other) => other.suite === suite && isFailed(other));
}

/** The results that decide the named checks. */
export function selectNamed(results: CheckResult[], names: string[]): CheckResult[] {
  const named = results.filter(({ name, isDuplicate }) => names.includes(name) && !isDuplicate);
  return [...new Set([...named, ...named.flatMap((result) => listCauses(results, result))])];
}

/**
 * The state of each named check, and the result that decides it. All that have its name must pass. A skipped one
 * passes, as on GitHub, unless nothing ran at all: no other named check, and no job of its own run.
 */
export function judgeNamed(results: CheckResult[], names: string[]) {
  const all = selectNamed(results, names);
  const hasRun = (one: CheckResult) => all.includes(one) || all.some(({ suite }) => suite === one.suite);
  const isTested = results.some((one) => one.state === "passed" && hasRun(one));
  const isBusy = results.some((one) => one.state === "running" && hasRun(one));
  return names.map((name) => {
    const own = selectNamed(results, [name]);
    const [result] = ["failed", "running", "stopped", "passed", "skipped"].flatMap((wanted) =>
      own.filter(({ state }) => state === wanted),
    );
    const ifSkipped = isTested ? "passed" : isBusy ? "running" : "skipped";
    const state = result?.state === "skipped" ? ifSkipped : (result?.state ?? "missing");
    return { name, state, conclusion: result?.conclusion, result } as const;
  });
}
