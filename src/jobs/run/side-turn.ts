import type { Harness, Outcome } from "../../agents/contract.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import { provideEnvironment } from "../../environment/provide.ts";
import { succeeded } from "../../sandbox/contract.ts";
import { code } from "../../text/markdown/escape.ts";
import { SHORT_LIMIT_MS } from "../../threads/issue/usage-limits.ts";
import type { Agent, BudgetLimit, Conversation, Issue, Work } from "../../threads/model/documents.ts";
import type { UsageLimited } from "../../threads/model/inputs.ts";
import { type SideTurnKind, scratchName } from "../../threads/model/state.ts";
import type { Usage } from "../../threads/model/usage.ts";
import { getRequiredTags } from "../../threads/model/worker-needs.ts";
import { formatTime, paragraphs } from "../../threads/wording/format.ts";
import { agentFailed, formatLog, NOT_METERED, providerSaid } from "../../threads/wording/notices.ts";
import { budgetUsed, formatRaiseCommand } from "../../threads/wording/spending.ts";
import { type IssueJob, redirectIfTagsMissing, redirectToHarness } from "../job.ts";
import type { Prompt } from "../prompt/delivery.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { buildSetup } from "../repo/toolchains.ts";
import { Accounts, findHarness, isWithinBudget } from "./accounts.ts";
import { finalizeUsage, RunMeter } from "./meter.ts";
import { openWorktree } from "./open-worktree.ts";
import type { RolePermissions } from "./roles.ts";
import { mustAsk, takeTurn } from "./turn.ts";

/** What the agent starts with. The mirror must have the commits. */
interface Start {
  branch: string;
  work: Work;
  /** The branch that the work is for, and a commit of that branch. */
  base: { branch: string; commit: string };
  prompt: Prompt;
  /** Those of a role. Without them, the agent has all of its harness's tools. */
  permissions?: RolePermissions;
  /** The agent continues a copy of it. Without it, the conversation is new. */
  conversation?: Conversation;
}

interface SideTurn {
  kind: SideTurnKind;
  /** Its name in the ledger: unique within the issue, and the same for every try. */
  run: string;
  agent: Agent;
  settings: RepoSettings;
  /** Called only if the turn can start on this worker. */
  prepare(harness: Harness, signal: AbortSignal): Promise<Start>;
  /** The agent is stopped as soon as this is false of the issue's document. */
  isWanted(this: void, issue: Issue): boolean;
}

type SideTurnResult =
  /** The job must return `result`, and then runs again, perhaps on another worker. */
  | { kind: "later"; result: JobResult }
  /** `text` is the agent's last message. If it `failed`, `text` is Markdown that tells people why. */
  | { kind: "done" | "failed"; text: string; usage?: Usage };

/** For the effect of a side turn. Each try may cost money. */
export const SIDE_TURN_TRIES = 3;

const UNRESTRICTED: RolePermissions = { readOnly: false, mayDelegate: false };

/**
 * One metered turn of an agent in a scratch worktree, of which nothing is saved. The agent has none of Coppice's tools.
 * The job's effect need not name a thread. If this throws, the effect's `giveUp` must call `finalizeUsage`.
 */
export async function takeSideTurn(job: IssueJob, repo: RepoMirror, turn: SideTurn): Promise<SideTurnResult> {
  const { worker } = repo;
  const { run, agent, settings } = turn;
  const end = async (kind: "done" | "failed", text: string) => ({
    kind,
    text,
    usage: await finalizeUsage(job, run),
  });
  const tags = getRequiredTags(settings.config, job.threadIfAny);
  const harness = await findHarness(job, worker, agent);
  if (!harness) return { kind: "later", result: redirectToHarness(tags, agent.harness) };
  const redirect = redirectIfTagsMissing(worker, tags, agent.harness);
  if (redirect) return { kind: "later", result: redirect };

  const accounts = new Accounts(job, worker, settings.config);
  const getWait = async ({ until }: UsageLimited) => Math.max(0, until - (await job.engine.now()));
  const limit = await accounts.readLimit(agent);
  if (limit) {
    const wait = await getWait(limit);
    if (wait <= SHORT_LIMIT_MS) return { kind: "later", result: { wait } };
    return end("failed", describeUsageLimit(limit));
  }
  const meter = new RunMeter(job, settings.config, { run, harness: agent.harness, purpose: turn.kind });
  if (!(await isWithinBudget(harness, agent, meter))) return end("failed", describeBudget(meter.reached));

  const { result, refusedHosts } = await runInScratch(job, repo, turn, harness, meter);
  switch (result.kind) {
    case "done":
      return end("done", result.summary);
    case "failed":
      return end("failed", agentFailed(result.reason, result.log, refusedHosts));
    case "over-budget":
      return end("failed", describeBudget(meter.reached));
    case "limited": {
      const met = await accounts.recordLimit(agent, result);
      if ((await getWait(met)) > SHORT_LIMIT_MS || job.claim.tries >= SIDE_TURN_TRIES)
        return end("failed", describeUsageLimit(met));
      // Unlike a wait, this counts as a try. The next one waits for the limit's end.
      return { kind: "later", result: { retry: new Error("The agent is at a short usage limit.") } };
    }
    case "overloaded":
      return end("failed", `The model's API is overloaded or out of reach (${code(result.cause)}).`);
    default:
      if (job.claim.closing.aborted) return { kind: "later", result: { wait: 0 } };
      return end("failed", "The agent was stopped.");
  }
}

async function runInScratch(
  job: IssueJob,
  repo: RepoMirror,
  turn: SideTurn,
  harness: Harness,
  meter: RunMeter,
): Promise<Outcome> {
  const { worker, author } = repo;
  const { agent, settings } = turn;
  const { key } = job.issue;
  const scratch = scratchName(job.threadIfAny?.id ?? key.number, turn.kind);

  async function take(signal: AbortSignal) {
    const {
      branch,
      work,
      base,
      prompt,
      conversation,
      permissions = UNRESTRICTED,
    } = await turn.prepare(harness, signal);
    const request = { repo: key.repo, thread: scratch, branch, work, author };
    const { worktree, note } = await openWorktree(job, repo, request, base.branch);
    // An agent can still read the code if a tool is missing, or the setup fails.
    const environment = await provideEnvironment(worker, { ...settings.commands, required: [] }, signal);
    const setup = buildSetup(settings.commands, environment, worker.limits);
    const done = setup && (await worktree.setUp({ ...setup, base: base.commit, signal }));
    const failure =
      done?.kind === "ran" &&
      !succeeded(done.finished.ending) &&
      paragraphs("The setup command failed here, so code may not run:", formatLog(done.finished.log));
    return takeTurn(job, worker, {
      harness,
      agent,
      settings,
      environment,
      permissions,
      worktree,
      prompt,
      isSetUp: done !== undefined && !failure,
      note: paragraphs(note, failure, mustAsk(job.threadIfAny, { settings, harness }) && NO_PERMISSIONS),
      conversation,
      fork: true,
      meter,
      askPermission: denyPermission,
      signal,
    });
  }
  return worker.janitor.whileInUse(key, scratch, () =>
    job.watchIssue(turn.isWanted, (signal) =>
      take(signal).catch((error: unknown): Outcome => {
        if (!signal.aborted) throw error;
        return { result: { kind: "stopped" }, refusedHosts: [] };
      }),
    ),
  );
}

const NO_PERMISSIONS =
  "Commands need a person's permission here, and nobody can give it in this turn. Answer from what you can read, and say that you ran nothing.";
const denyPermission = async () => ({ allowed: false, reason: NO_PERMISSIONS });
const describeUsageLimit = ({ until, said }: UsageLimited) =>
  `The agent is at its usage limit until ${formatTime(until)}.${providerSaid(said)}`;
const describeBudget = (limit: BudgetLimit | undefined) =>
  limit
    ? `${budgetUsed(limit)} ${formatRaiseCommand(limit)}${limit.of ? ` on ${limit.of}` : ""} raises it.`
    : NOT_METERED;
