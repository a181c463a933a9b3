// What the inbox says of a thread that waits for a person, and which next step it offers.

import { isGreen } from "../../../checks/verdict.ts";
import { printable } from "../../../text/printable.ts";
import { explainLoss } from "../../issue/access.ts";
import type { AccessLoss, Issue, Thread } from "../../model/documents.ts";
import { getFamily, getHeadStatus, getState, isSettled } from "../../model/state.ts";
import type { RepositoryDocument } from "../../repository/decide.ts";
import { ROW_LABELS, ROW_TEXTS } from "../../wording/inbox.ts";
import { withoutCommands } from "../../wording/prompts/delegation.ts";
import type { NeedKind, Problem } from "../digest/contract.ts";
import { getVerdict, type Judgement } from "../digest/judge.ts";
import type { KnownPull } from "../digest/pulls.ts";
import { listCiChecks } from "../evidence.ts";
import type { Label } from "../tones.ts";
import { findFirstLines, findLastLine, shorten, splitReason } from "./excerpts.ts";
import { type JudgedThread, judgeThreads } from "./listing.ts";

const NOT_ABOUT_CHECKS = new Set<NeedKind>(["decision", "landing"]);
const MAX_QUOTE = { length: 1200, lines: 12 };

export interface Row {
  /** Absent where the thread's state says it best. */
  label?: Label;
  /** Not set where `why` says what the checks have found. */
  showsEvidence?: boolean;
  /** Markdown. Absent where the summary's reason is enough. */
  why?: string;
  /** What the agent wrote, or what a program printed. If it `isCut`, the thread's page has the rest. */
  quote?: { text: string; kind: "words" | "markdown" | "code"; isCut?: boolean };
  /** The commands to offer, if their buttons apply. */
  buttons: string[];
  primary?: string;
  /** The text that goes with the primary button. With a label, it can be edited. */
  text?: { label?: string; value?: string };
}

function toQuote(whole: string | undefined, kind: NonNullable<Row["quote"]>["kind"]): Row["quote"] {
  const text = printable(whole ?? "").trim();
  const shown = shorten(text.split("\n", MAX_QUOTE.lines).join("\n"), MAX_QUOTE.length);
  return text ? { text: shown, kind, isCut: shown !== text } : undefined;
}

/** What the first failing test said, or else the failing command. */
function quoteFailure({ checks: { verdict }, work }: Thread): string | undefined {
  if (!verdict || verdict.commit !== work?.head) return undefined;
  const [test] = verdict.evidence?.failing ?? [];
  if (test) return findFirstLines(test.message ?? "");
  return findLastLine(verdict.steps.find(({ result }) => result !== "passed")?.log ?? "");
}

function findQuote(thread: Thread, { kind, quote }: Problem, reason: ReturnType<typeof splitReason>) {
  if (kind === "plan" && thread.proposal)
    return toQuote(thread.proposal.tasks.map((task) => `${task.id}: ${task.do}`).join("\n"), "words");
  if (quote) return toQuote(quote, kind === "permission" ? "code" : "words");
  if (reason.quote) return toQuote(reason.quote, "markdown");
  const isAboutChecks = (kind === "failure" || kind === "unverified") && thread.hold?.state !== "failed";
  return toQuote(reason.lastLine ?? (isAboutChecks ? quoteFailure(thread) : undefined), "code");
}

/** The digest's commands as buttons. The first is the next step. */
function toButtons({ kind, actions }: Problem): Pick<Row, "buttons" | "primary" | "text"> {
  const steps = actions.map(({ command }) => {
    const [, name = "", text = ""] = /^\/(\w+) ?(.*)$/.exec(command) ?? [];
    // A message to a planner changes its plan.
    return text === "<text>" ? { name: "agent" } : { name, text };
  });
  const [first] = steps;
  // A box on every row would bury those where an answer is what is needed.
  const buttons = steps.filter((step) => step === first || step.name !== "agent").map(({ name }) => name);
  if (kind === "failure" && first?.name === "retry") buttons.push("settle");
  const texts: Record<string, Row["text"]> = {
    agent: { label: kind === "question" ? ROW_TEXTS.answerBox : ROW_TEXTS.messageBox },
    budget: { label: ROW_TEXTS.budgetBox, value: first?.text },
    stack: { value: first?.text },
  };
  return { buttons, primary: first?.name, text: first && texts[first.name] };
}

function describeProblem(thread: Thread, problem: Problem): Row {
  const { kind } = problem;
  const reason = splitReason(problem.why);
  const quote = findQuote(thread, problem, reason);
  const label = ROW_LABELS[kind];
  // Nobody may approve what they were not shown in full.
  if (quote?.isCut && (kind === "permission" || (kind === "plan" && thread.proposal)))
    return { label, why: reason.sentences, quote, buttons: kind === "permission" ? ["deny"] : [] };
  // The label and the question say it all, and buttons stand in for advice on commands.
  const why = kind === "question" && quote ? "" : withoutCommands(reason.sentences);
  return { label, why, quote, ...toButtons(problem) };
}

function describePull(thread: Thread, pull: KnownPull, judgement: Judgement, rivals: Thread[]): Row {
  if (pull.entry) {
    const why = "underWay" in judgement ? judgement.underWay : ROW_TEXTS.queued;
    return { label: ROW_LABELS.queued, why, buttons: [] };
  }
  const pick = rivals.length > 0 ? ["pick"] : [];
  const verdict = getVerdict(pull);
  if ("underWay" in judgement) {
    const isStopped = listCiChecks(thread.checks, pull.head)[0]?.state === "stopped";
    // The queue does the waiting.
    const canLand = verdict && isGreen(verdict) && !pull.draft && !thread.review && !isStopped;
    const why = isStopped ? ROW_TEXTS.ciStopped : judgement.underWay;
    return { label: ROW_LABELS.underWay, why, buttons: canLand ? [...pick, "land"] : pick };
  }
  // Whether the PRs below it pass is for their own rows to say.
  if (pull.after.length > 0)
    return { label: ROW_LABELS.stacked, why: ROW_TEXTS.after(pull.after), buttons: [...pick, "land"] };
  const why = [
    "ready" in judgement && judgement.ready === "batch" && ROW_TEXTS.passesTogether,
    rivals.length > 0 && ROW_TEXTS.alternative(rivals),
  ];
  const buttons = [...pick, "land"];
  return { label: ROW_LABELS.ready, why: why.filter(Boolean).join(" "), buttons, primary: buttons[0] };
}

function describe(issue: Issue, { thread, pull, judgement }: JudgedThread): Row {
  const rivals = getFamily(issue, thread).filter((other) => other !== thread && !isSettled(other));
  if (judgement && "problem" in judgement) {
    const { kind } = judgement.problem;
    const row = { ...describeProblem(thread, judgement.problem), showsEvidence: NOT_ABOUT_CHECKS.has(kind) };
    // A batch tests only one of a thread's alternatives.
    const isLeftOut = kind === "decision" && rivals.length > 0 && getHeadStatus(thread)?.kind === "outside";
    return isLeftOut ? { ...row, buttons: ["pick"], primary: "pick" } : row;
  }
  if (judgement && pull) return { ...describePull(thread, pull, judgement, rivals), showsEvidence: true };
  const state = getState(thread);
  // Green is for a PR that is ready.
  const label = state === "in-review" ? ROW_LABELS.underWay : undefined;
  return { label, buttons: state === "snoozed" || state === "limited" ? ["resume"] : [] };
}

/** Nothing else is known to be still true, and nothing else can be done. */
const describeLost = (loss: AccessLoss): Row => ({
  label: ROW_LABELS.access,
  why: explainLoss(loss),
  buttons: ["settle"],
});

/** The row of each of the issue's threads, by its id. `lost` says why its repository is out of reach. */
export function describeRows(issue: Issue, document: RepositoryDocument | undefined, lost?: AccessLoss) {
  return new Map(
    judgeThreads(issue, document).map((judged) => [
      judged.thread.id,
      lost && !isSettled(judged.thread) ? describeLost(lost) : describe(issue, judged),
    ]),
  );
}
