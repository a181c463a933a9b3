import { buildHandOff, formatTranscript } from "../../agents/hand-off.ts";
import { buildToolsSection, formatPrompt, section } from "../../agents/prompt.ts";
import { TOOLS_COMMAND } from "../../agents/tools/server.ts";
import { cut } from "../../text/cut.ts";
import { shortSha } from "../../text/words.ts";
import { joinComments, listCommentsToAnswer } from "../../threads/answers/rules.ts";
import type { InlineComment, Message } from "../../threads/model/documents.ts";
import { changesNoCode, lastFinishedRun } from "../../threads/model/state.ts";
import { listFailingTests, listFlakyTests } from "../../threads/repository/known-tests.ts";
import { askForAnswers } from "../../threads/wording/answers.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { buildAssignment } from "../../threads/wording/prompts/assignments.ts";
import { describeHandBack } from "../../threads/wording/prompts/hand-back.ts";
import { forInit } from "../../threads/wording/prompts/init.ts";
import { describeKnownTests } from "../../threads/wording/prompts/supporting-text.ts";
import { lateAnswer } from "../../threads/wording/questions.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { fetchBotFindings } from "../deliver/bot-reviews.ts";
import { fetchPresentConfig } from "../init/settings.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { readRoles, type RolePermissions } from "../run/roles.ts";
import type { StartingPoint } from "../run/starting-point.ts";
import { fetchDiscussion, fetchFailures } from "./feedback.ts";
import { fetchImages } from "./images.ts";
import { fetchOpenReviews } from "./open-reviews.ts";
import { fetchReferences, readRunHistory } from "./run-history.ts";

export const NOTES_FILE = "notes.md";
const MAX_GUIDANCE_LENGTH = 40_000;
const MAX_REFERENCE_LENGTH = 8000;

/** What an agent is told. Both forms take the folder in which it finds `files`. */
export interface Prompt {
  /** For a new conversation. */
  full(folder: string): string;
  /** For a resumed conversation. */
  followUp(folder: string): string;
  files: Map<string, string | Buffer>;
  /** Those that it has beyond the message's. */
  inlineComments?: InlineComment[];
}

const OPENING_LINES: Record<Message["origin"], string> = {
  task: "",
  "follow-up": "",
  retry: "Have another go: fix whatever is wrong or missing.",
  fork: "This is a fork: an alternative to the work so far. Unless you are told how, find a better way to solve the problem.",
  review: "Deal with every point of the review.",
  fix: "Find the cause, and fix it.",
  merge: "Make your work fit with what has been merged into it, so that the checks pass.",
  ownership: "",
  weakened:
    "Put those tests and checks back as they were, and make the code pass them. If the task really needs this change to them, change nothing and say why: a person will decide.",
  results: "Work that you delegated has finished. Bring in what is good of it, and check the whole.",
  findings: "A fork of this thread tried another way. Take from its findings what makes this work better.",
};

const QUESTION =
  "This is a side question. Answer it in your final message. You are in a scratch copy, so no change that you make is kept.";

export async function buildPrompt(
  job: IssueJob,
  repo: RepoMirror,
  settings: RepoSettings,
  start: StartingPoint,
  message: Message,
  kind: "run" | "question",
  { role, tools, readOnly }: RolePermissions,
): Promise<Prompt> {
  const { repository, mirror } = repo;
  const { issue, thread } = job;
  const last = lastFinishedRun(thread);
  const { commands } = settings;
  const plans = thread.kind === "planner";
  const assignment = thread.init
    ? forInit(thread.init, { ...(await fetchPresentConfig(repo, settings.defaultTip)), commands })
    : buildAssignment(issue, thread, {
        harnessNames: plans ? await job.services.harnessNames() : [],
        roles: plans ? await readRoles(mirror, settings) : [],
      });
  const retries = message.origin === "retry" || message.retried;
  const [discussion, failures, reviews, findings, references, history, guidance, document] =
    await Promise.all([
      fetchDiscussion(
        repository,
        [...(thread.init ? [] : [issue.key.number]), ...(thread.pull ? [thread.pull.number] : [])],
        job.services.isCommand,
      ),
      retries ? fetchFailures(repository, thread) : "",
      retries && thread.pull ? fetchOpenReviews(repository, thread.pull.number) : undefined,
      retries && thread.pull
        ? fetchBotFindings(repository, thread.pull.number, settings.config["review-bots"])
        : undefined,
      fetchReferences(job, repo, message.text),
      message.fresh ? undefined : readRunHistory(job.engine, mirror, issue, thread),
      readGuidance(mirror, start.base.commit),
      job.readRepository(),
    ]);
  const inlineComments = joinComments(reviews?.inlineComments, findings?.inlineComments);
  const images = await fetchImages(repository, issue.key.number, [
    message.text,
    message.updates,
    message.supportingText,
    failures,
    reviews?.text,
    thread.planTask?.do,
    thread.task.body,
    ...thread.instructions,
    discussion(0),
    ...references.map(({ task }) => task.body),
  ]);
  const files: Prompt["files"] = new Map(images.files);
  if (history?.runs.length) files.set("transcript.md", formatTranscript(history));
  files.set(NOTES_FILE, "");
  for (const reference of references) {
    if (reference.history)
      files.set(`transcript-${reference.number}.md`, formatTranscript(reference.history));
  }
  const personsCommits =
    thread.work && start.hasPersonsWork && !message.fresh && !message.merge
      ? await mirror.log(thread.work.head, start.work.head)
      : [];
  const wasInterrupted =
    message.crashes !== undefined &&
    last &&
    last.outcome !== "done" &&
    last.outcome !== "waiting" &&
    !message.neededWork;

  const request = (folder: string) =>
    paragraphs(
      ...references.map(({ number, task, history }) =>
        paragraphs(
          section(
            `For context: #${number}`,
            `### ${task.title}`,
            cut(task.body, MAX_REFERENCE_LENGTH, "start"),
          ),
          history &&
            buildHandOff(
              `What was done for #${number}`,
              history,
              `${folder}/transcript-${number}.md`,
              MAX_REFERENCE_LENGTH,
            ),
        ),
      ),
      section(
        kind === "run" ? `Your request, from ${message.by}` : `A question from ${message.by}`,
        wasInterrupted &&
          "Your last turn on this ended before you had finished. The files are as you left them, so go on from there.",
        last?.outcome === "failed" && `The last run failed. ${last.summary}`,
        thread.checks.pushRefusal && `Nothing of your last run was pushed. ${thread.checks.pushRefusal}`,
        personsCommits.length > 0 &&
          `People have pushed to your branch. Keep their changes:\n${personsCommits
            .slice(-20)
            .map(({ sha, subject }) => `- ${shortSha(sha)} ${subject}`)
            .join("\n")}`,
        kind === "run" ? !changesNoCode(thread) && OPENING_LINES[message.origin] : QUESTION,
        message.text,
      ),
      section(
        "What has happened meanwhile",
        message.updates,
        kind === "run" && thread.permissions.request && lateAnswer(thread.permissions.request),
      ),
      section("What this is about", message.supportingText, failures, reviews?.text, findings?.text),
      kind === "run" && askForAnswers(listCommentsToAnswer(thread, message, inlineComments)),
      images.formatSection(folder),
      kind === "run" && buildToolsSection(`${folder}/${TOOLS_COMMAND}`),
      kind === "run" &&
        section(
          "What to hand back",
          `Notes that come while you work are put in ${folder}/${NOTES_FILE}. Read it before you finish.`,
          assignment?.handBack ?? describeHandBack(issue, thread, message, settings.conventions),
        ),
    );

  const introduction = formatPrompt({
    repository: `${repository.repoParams.owner}/${repository.repoParams.repo}`,
    issue: { number: issue.key.number, isPull: issue.isPull, ...thread.task },
    branch: thread.branch,
    commit: start.work.head,
    base: start.base.branch,
    checks: Array.isArray(commands.verify) && !thread.init ? commands.verify : [],
    hasCiChecks: commands.fromCi.length > 0 && !thread.init,
    testRules: assignment?.testRules,
    knownTests: thread.init
      ? undefined
      : describeKnownTests(
          listFailingTests(document, start.base.branch),
          listFlakyTests(document, await job.engine.now()),
        ),
    guidance,
    goal: assignment?.goal,
    readOnly,
    opensPull: !thread.kind,
    sections: {
      [`Your role: ${role?.name}`]:
        role && cut(role.prompt || role.description, MAX_GUIDANCE_LENGTH, "start"),
      "Your tools": tools && `Use only these, or their like: ${tools.join(", ")}`,
      ...assignment?.sections,
    },
  });
  return {
    files,
    inlineComments,
    full: (folder) =>
      paragraphs(
        introduction,
        section(
          "Said when the work began",
          ...thread.instructions.filter((text) => !message.text.includes(text)),
        ),
        section("Comments by people with write access", discussion(0)),
        history && history.runs.length > 0 && buildHandOff("Work so far", history, `${folder}/transcript.md`),
        request(folder),
      ),
    followUp: (folder) =>
      paragraphs(
        `You are in the worktree of thread ${thread.id}, on branch \`${thread.branch}\` at commit ${start.work.head}.`,
        (message.origin === "retry" || message.origin === "task") &&
          section("The problem, as it stands", `### ${thread.task.title}`, thread.task.body),
        // GitHub gives times in whole seconds.
        section("New comments by people with write access", discussion((last?.startedAt ?? 0) - 1000)),
        request(folder),
      ),
  };
}

async function readGuidance(mirror: Mirror, commit: string) {
  for (const path of ["AGENTS.md", "CLAUDE.md"]) {
    const text = await mirror.read(commit, path);
    if (text?.trim()) return { path, text: cut(text, MAX_GUIDANCE_LENGTH, "start") };
  }
  return undefined;
}
