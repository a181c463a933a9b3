import { section } from "../../agents/prompt.ts";
import type { Verdict } from "../../checks/verdict.ts";
import { fetchIssue } from "../../github/issues/issues.ts";
import type { Repository } from "../../github/repository.ts";
import { cut } from "../../text/cut.ts";
import { fenced } from "../../text/markdown/escape.ts";
import { visibleText, visibleTitle } from "../../text/markdown/visible.ts";
import { getSummary } from "../../threads/issue/summary.ts";
import type { Review, Thread } from "../../threads/model/documents.ts";
import { excerpt, paragraphs } from "../../threads/wording/format.ts";
import { listDirections } from "../../threads/wording/prompts/directions.ts";
import { REVIEW_FORM, REVIEW_RULES } from "../../threads/wording/prompts/review.ts";
import { formatChecks, formatEvidenceSection } from "../../threads/wording/verdict.ts";
import { runChecks } from "../deliver/run-checks.ts";
import type { IssueJob } from "../job.ts";
import { describeCheckout } from "../prompt/checkout.ts";
import { fetchDiscussion } from "../prompt/feedback.ts";
import type { Prompt } from "../prompt/delivery.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";

const MAX_BYTES = { text: 20_000, diff: 60_000 };
const MAX_ISSUES = 3;
const CLOSES = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d{1,9})\b/gi;

interface Request {
  review: Review;
  settings: RepoSettings;
  /** `commit` is where the change branched off, and `tip` is the branch's latest. */
  base: { branch: string; commit: string; tip: string };
  signal: AbortSignal;
}

const formatText = (heading: string, { title, body }: Thread["task"]) =>
  section(heading, excerpt(paragraphs(title, body), MAX_BYTES.text));

export async function buildReviewPrompt(job: IssueJob, repo: RepoMirror, request: Request): Promise<Prompt> {
  const { review, settings, base } = request;
  const { repository, mirror } = repo;
  const { owner, repo: name } = repository.repoParams;
  const { pull, commit, description } = review;
  const thread = job.threadIfAny;
  const discussion = await fetchDiscussion(
    repository,
    [...new Set([job.issue.key.number, pull])],
    job.services.isCommand,
  );
  const verdict = await fetchVerdict(job, repo, request);
  const summary = thread && getSummary(job.issue, thread)?.text;
  const diff = await mirror.diff(base.commit, commit);

  const brief = paragraphs(
    `You are reviewing pull request #${pull} of ${owner}/${name}. ${thread ? "Another agent" : "A person"} wrote it. Nobody is watching, so decide for yourself whatever you can.`,
    section("How to review", REVIEW_RULES),
    review.by && section(`What ${review.by} asks you to look at`, review.text),
    section(
      "Where you are",
      `The current folder is a scratch checkout of commit ${commit}. The change is bound for \`${base.branch}\`, and \`git diff ${base.commit} ${commit}\` shows it. Run and edit what you like: nothing is kept, and you cannot reach GitHub. Files of instructions for agents are as the base has them.`,
    ),
    await describeCheckout(mirror, { commit: base.tip, commands: settings.commands }),
    section("What to hand back", REVIEW_FORM),
  );
  const material = paragraphs(
    thread && describeTask(job.issue.key.number, thread),
    ...(description ? await fetchClosedIssues(repository, description.body) : []),
    formatText("What its author says of it", description ?? { title: "", body: summary ?? "Nothing." }),
    section("Comments by people with write access", discussion(0)),
    section(
      "The evidence",
      verdict
        ? paragraphs(formatEvidenceSection(verdict, settings.config), formatChecks(verdict, settings.config))
        : "Coppice has run no checks on this commit.",
    ),
    section("The diff", fenced(cut(diff, MAX_BYTES.diff), "diff")),
  );
  const text = () => paragraphs(material, "Review this change now.");
  return {
    brief: { text: brief, decisions: "", earlier: "", reminder: "" },
    files: new Map(),
    full: text,
    followUp: text,
  };
}

const describeTask = (number: number, { task, planTask, directions }: Thread) =>
  paragraphs(
    formatText(`What was asked, in #${number}`, task),
    section("The part of it that this pull request is for", planTask?.do, planTask?.done),
    section("What its author was also told", listDirections(directions)),
  );

/** The issues that a person's PR says it closes. */
async function fetchClosedIssues(repository: Repository, description: string): Promise<string[]> {
  const numbers = new Set([...description.matchAll(CLOSES)].map(([, number]) => Number(number)));
  const sections = [];
  for (const number of [...numbers].slice(0, MAX_ISSUES)) {
    const issue = await fetchIssue(repository, number);
    const task = issue && { title: visibleTitle(issue.title), body: visibleText(issue.body) };
    if (task) sections.push(formatText(`What was asked, in #${number}`, task));
  }
  return sections;
}

/** The commit's verdict. A person's PR seldom has one, so the checks are then run, for the reviewer alone. */
async function fetchVerdict(job: IssueJob, repo: RepoMirror, request: Request): Promise<Verdict | undefined> {
  const { review, settings, base, signal } = request;
  const { commands } = settings;
  const { verdict } = job.threadIfAny?.checks ?? job.issue;
  if (verdict?.commit === review.commit) return verdict;
  if (commands.verify === "ci") return undefined;
  return runChecks(job, repo, { commit: review.commit, base, commands, signal });
}
