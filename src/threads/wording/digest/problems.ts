// Why something in a digest is not ready. Each `why` is Markdown here, and the view makes plain text of it.

import { formatHeadline, formatTest, NO_EVIDENCE, type Verdict } from "../../../checks/verdict.ts";
import { code } from "../../../text/markdown/escape.ts";
import { formatCount } from "../../../text/words.ts";
import type { BatchStatus } from "../../model/batch-status.ts";
import type { BudgetLimit, HumanHold, PermissionRequest, Plan } from "../../model/documents.ts";
import type { State } from "../../model/state.ts";
import type { Action, NeedKind, Problem } from "../../views/digest/contract.ts";
import { paragraphs, shortCode } from "../format.ts";
import { failedOnCommit } from "../notices.ts";
import { formatCappedList, mergeCommand } from "../repository/batch.ts";
import { budgetReached, formatAmount, formatRaiseCommand } from "../spending.ts";

const action = (command: string, does: string): Action => ({ command, does });
const problem = (kind: NeedKind, why: string, ...actions: (Action | false)[]): Problem => ({
  kind,
  why,
  actions: actions.filter((one) => one !== false),
});

const INSTRUCT = action("/agent <text>", "tells the agent what to do");
const FIX = action("/retry", "has the agent fix it");
const ACCEPT = action("/accept", "accepts that");

const someNames = (names: string[]) =>
  formatCappedList(
    names.map((name) => shortCode(name, 100)),
    3,
  );

function nameFailures({ outOfScope, evidence, steps }: Verdict): string {
  const commands = steps.flatMap(({ result, command }) => (result === "failed" ? command : []));
  return someNames(outOfScope ?? (evidence?.failing.length ? evidence.failing.map(formatTest) : commands));
}

function describeWeakening({ evidence: { dropped, checksChanged } = NO_EVIDENCE }: Verdict): string {
  const parts = [
    dropped.length > 0 && `drops ${someNames(dropped.map(formatTest))} from the tests`,
    checksChanged.length > 0 && `changes what the checks run, in ${someNames(checksChanged)}`,
  ];
  return `It ${parts.filter(Boolean).join(", and ")}.`;
}

const BATCH_KINDS: Partial<Record<BatchStatus["kind"], NeedKind>> = {
  fails: "failure",
  conflicts: "conflict",
  weakened: "weakened",
  outside: "decision",
};

export const PROBLEMS = {
  question: (quote: string | undefined): Problem => ({
    ...problem(
      "question",
      "The agent asks:",
      action("/agent <text>", "answers"),
      action("/resume", "lets the agent decide"),
    ),
    quote,
  }),
  permission: ({ tool, detail }: PermissionRequest): Problem => ({
    ...problem(
      "permission",
      `The agent asks for permission to use ${shortCode(tool, 100)}:`,
      action("/allow", "allows it once"),
      action("/deny", "refuses"),
    ),
    quote: detail,
  }),
  plan: ({ tasks }: Plan) =>
    problem(
      "plan",
      `A plan of ${formatCount(tasks.length, "task")} waits for approval: ${someNames(tasks.map(({ id }) => id))}.`,
      action("/plan go", "starts it"),
      action("/plan <text>", "asks for changes"),
    ),
  noPlan: (quote: string | undefined): Problem => ({
    ...problem("plan", "The planner has no plan to approve.", action("/plan <text>", "asks for one")),
    quote,
  }),
  /** The delegating issue is not named, because it may be in another repository. */
  budget: (limit: BudgetLimit) =>
    limit.of
      ? problem(
          "budget",
          `The issue that delegated this work has used its budget of ${formatAmount(limit)}. Raise it there first.`,
          action("/resume", "then continues"),
        )
      : problem(
          "budget",
          budgetReached(limit),
          action(formatRaiseCommand(limit).replaceAll("`", ""), "raises the budget and continues"),
        ),
  access: ({ reason }: HumanHold) => problem("access", reason),
  stopped: ({ reason }: HumanHold) =>
    problem("stopped", reason, action("/resume", "continues"), action("/settle", "ends the work")),
  held: ({ state, reason }: HumanHold, verdict: Verdict | undefined) => {
    const failures = verdict && nameFailures(verdict);
    const why = failures
      ? paragraphs(
          `${formatHeadline(verdict)}: ${failures}.`,
          reason.replace(`${failedOnCommit("verify", verdict.commit)} `, ""),
        )
      : reason;
    return state === "failed"
      ? problem("failure", why, action("/retry", "tries again"))
      : problem(failures ? "failure" : "stopped", why, INSTRUCT, action("/resume", "continues as before"));
  },

  weakened: (verdict: Verdict, hasAgent: boolean) =>
    problem("weakened", describeWeakening(verdict), ACCEPT, hasAgent && INSTRUCT),
  fails: (verdict: Verdict, hasAgent: boolean) =>
    problem(
      "failure",
      `${formatHeadline(verdict)}: ${nameFailures(verdict)}.`,
      hasAgent && !verdict.outOfScope && FIX,
      hasAgent && INSTRUCT,
    ),
  failsInCi: (checks: string[], hasAgent: boolean) =>
    problem("failure", `CI fails: ${someNames(checks)}.`, hasAgent && FIX),
  unverified: (verdict: Verdict) =>
    problem(
      "unverified",
      paragraphs(
        `${formatHeadline(verdict)}, so no test shows that it works.`,
        verdict.stuckInCi ?? "Its description says why. Try it yourself before you merge it.",
      ),
      verdict.unverified === "undetected" && action("/init", "has an agent find the test command"),
    ),
  inBatch({ kind, text, repair }: BatchStatus, hasAgent: boolean) {
    const fix =
      hasAgent && repair !== undefined && action(mergeCommand(repair.pull ?? ""), "has the agent fix it");
    // The status ends with the same advice.
    const why = fix ? text.replace(/ `\/(sync|stack)\b.*$/, "") : text;
    return problem(BATCH_KINDS[kind] ?? "unverified", why, kind === "weakened" && ACCEPT, fix);
  },
  ownChecks: () =>
    problem("decision", "It brings its own checks, so it cannot use the landing queue. Merge it on GitHub."),
  alternative: (other: number) =>
    problem(
      "decision",
      `It is an alternative to #${other}, and only one of them can land.`,
      action("/pick", "chooses this one"),
    ),
  waitsInQueue: (waits: string[]) => problem("landing", UNDER_WAY.inQueue(waits)),
  leftQueue: (why: string) =>
    problem(
      "landing",
      `It has left the landing queue. ${why}`,
      action("/land", "queues it again once that is dealt with"),
    ),
};

export const UNDER_WAY = {
  thread: (state: State) => `Its thread is ${code(state)}.`,
  unchecked: "Its latest commit is not checked yet.",
  newCommits: "It has had new commits since it joined the landing queue.",
  ci: "It waits for CI.",
  review: "An agent is reviewing it.",
  draft: "It is a draft.",
  batch: "It is being tested together with the other open pull requests.",
  stacked: (below: number) => `It is built on #${below}, which is not ready.`,
  inQueue: (waits: string[]) => `It is in the landing queue, and waits for ${formatCappedList(waits, 3)}.`,
};
