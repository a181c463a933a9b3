import {
  MissingToolsError,
  type ProvidedEnvironment,
  provideEnvironment,
} from "../../environment/provide.ts";
import { PortInUseError } from "../../environment/services/ports.ts";
import { succeeded } from "../../sandbox/contract.ts";
import type { Run, Thread } from "../../threads/model/documents.ts";
import { activeRun } from "../../threads/model/state.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { formatLog, setupFailed } from "../../threads/wording/notices.ts";
import { toolsMissing } from "../../threads/wording/toolchains.ts";
import type { Worktree } from "../../worktrees/contract.ts";
import { describeEnding, logWithAdvice } from "../deliver/checkouts.ts";
import { type IssueJob, NeedsHumanError, type WorkerContext } from "../job.ts";
import type { RepoSettings } from "../repo/repo-mirror.ts";
import { buildSetup } from "../repo/toolchains.ts";
import type { Recorder } from "./recorder.ts";

export interface PreparedEnvironment {
  environment?: ProvidedEnvironment;
  setup?: ReturnType<typeof buildSetup>;
}

const goesOn = (thread: Thread) => activeRun(thread) !== undefined && !activeRun(thread)?.stop;

/**
 * Undefined if the run was stopped meanwhile. A missing tool stops the run before the agent starts, so that nobody pays
 * for work that cannot be checked.
 */
export function prepareEnvironment(
  job: IssueJob,
  worker: WorkerContext,
  { commands, config }: RepoSettings,
): Promise<PreparedEnvironment | undefined> {
  return job.watchThread(goesOn, async (signal) => {
    try {
      const environment = await provideEnvironment(worker, commands, signal);
      return { environment, setup: buildSetup(commands, environment, worker.limits) };
    } catch (error) {
      if (signal.aborted) return undefined;
      if (error instanceof MissingToolsError) throw new NeedsHumanError(toolsMissing(error.missing, config));
      throw error instanceof PortInUseError ? new NeedsHumanError(error.message) : error;
    }
  });
}

/**
 * A setup that fails on the base stops the run. If the thread has changed files, or is that of `/init`, this returns a
 * note that asks the agent to fix it.
 */
export async function setUp(
  job: IssueJob,
  run: Run,
  { setup, settings }: PreparedEnvironment & { settings: RepoSettings },
  worktree: Worktree,
  recorder: Recorder,
  signal: AbortSignal,
) {
  if (!setup) return undefined;
  const { command } = setup;
  const base = job.thread.base.commit ?? run.from;
  recorder.add({ type: "tool", name: "setup", detail: command });
  const done = await worktree.setUp({ ...setup, base, signal });
  if (done.kind === "copied" || succeeded(done.finished.ending) || signal.aborted) return undefined;
  const ending = describeEnding(done.finished, "setup");
  if (job.thread.work?.files === base && !job.thread.init)
    throw new NeedsHumanError(setupFailed(command, ending, done.finished, settings.config));
  return paragraphs(
    `The setup command \`${command}\` ended with ${ending} on these files. Fix that too.`,
    formatLog(logWithAdvice(done.finished)),
  );
}
