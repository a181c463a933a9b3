import { buildHandOff, formatTranscript } from "../../agents/hand-off.ts";
import { buildToolsSection, section } from "../../agents/prompt.ts";
import { TOOLS_COMMAND } from "../../agents/tools/server.ts";
import { getFullName } from "../../github/repository.ts";
import { listCommentsToAnswer } from "../../threads/answers/rules.ts";
import type { InlineComment, Message } from "../../threads/model/documents.ts";
import { lastFinishedRun } from "../../threads/model/state.ts";
import { listFailingTests, listFlakyTests } from "../../threads/repository/known-tests.ts";
import { askForAnswers } from "../../threads/wording/answers.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { buildAssignment } from "../../threads/wording/prompts/assignments.ts";
import { describeHandBack } from "../../threads/wording/prompts/hand-back.ts";
import { forInit } from "../../threads/wording/prompts/init.ts";
import { describeKnownTests } from "../../threads/wording/prompts/supporting-text.ts";
import { fetchPresentConfig } from "../init/settings.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { readRoles, type RolePermissions } from "../run/roles.ts";
import type { StartingPoint } from "../run/starting-point.ts";
import { buildBrief } from "./brief.ts";
import { describeGuidance } from "./checkout.ts";
import { NOTES_FILE, type Prompt } from "./delivery.ts";
import { fetchDiscussion } from "./feedback.ts";
import { fetchImages } from "./images.ts";
import { fetchOpenProblems } from "./open-problems.ts";
import { describePlace, findBaseCommit } from "./place.ts";
import { describeQuestion, describeRequest } from "./request.ts";
import { describeReference, fetchReferences, readRunHistory } from "./run-history.ts";

/** Gathers all that the agent of a thread is told for one message. `inlineComments` are beyond the message's own. */
export async function buildPrompt(
  job: IssueJob,
  repo: RepoMirror,
  settings: RepoSettings,
  start: StartingPoint,
  message: Message,
  kind: "run" | "question",
  permissions: RolePermissions,
): Promise<Prompt & { inlineComments?: InlineComment[] }> {
  const { repository, mirror } = repo;
  const { issue, thread } = job;
  const baseCommit = await findBaseCommit(mirror, start);
  const numbers = [...(thread.init ? [] : [issue.key.number]), ...(thread.pull ? [thread.pull.number] : [])];
  const [assignment, discussion, problems, references, history, guidance, knownTests] = await Promise.all([
    fetchAssignment(job, repo, settings),
    fetchDiscussion(repository, numbers, job.services.isCommand),
    fetchOpenProblems(repository, thread, message, settings.config["review-bots"]),
    fetchReferences(job, repo, message.text),
    message.fresh ? undefined : readRunHistory(job.engine, mirror, issue, thread),
    describeGuidance(mirror, baseCommit),
    readKnownTests(job, start.base.branch),
  ]);
  const images = await fetchImages(repository, issue.key.number, [
    message.text,
    message.updates,
    message.supportingText,
    problems?.text,
    thread.planTask?.do,
    thread.task.body,
    ...thread.directions.list.map(({ text }) => text),
    discussion(0),
    ...references.map(({ task }) => task.body),
  ]);
  const files: Prompt["files"] = new Map(images.files);
  if (history?.runs.length) files.set("transcript.md", formatTranscript(history));
  for (const reference of references)
    if (reference.history)
      files.set(`transcript-${reference.number}.md`, formatTranscript(reference.history));
  const personsCommits =
    thread.work && start.hasPersonsWork && !message.fresh && !message.merge
      ? await mirror.log(thread.work.head, start.work.head)
      : [];

  const isRun = kind === "run";
  const inlineComments = problems?.inlineComments;
  const format = (folder: string, past: string | false | undefined) =>
    paragraphs(
      "# This turn",
      describePlace(thread, start, baseCommit),
      section("Known tests", knownTests),
      past,
      ...references.map((reference) => describeReference(reference, folder)),
      isRun ? describeRequest(thread, message, personsCommits) : describeQuestion(thread, message),
      problems?.text,
      isRun && askForAnswers(listCommentsToAnswer(thread, message, inlineComments)),
      images.formatSection(folder),
      isRun && buildToolsSection(`${folder}/${TOOLS_COMMAND}`),
      isRun &&
        section(
          "What to hand back",
          `Notes that come while you work are put in ${folder}/${NOTES_FILE}. Read it before you finish.`,
          assignment?.handBack ?? describeHandBack(issue, thread, message, settings.conventions),
        ),
    );
  // GitHub gives times in whole seconds.
  const newComments = discussion((lastFinishedRun(thread)?.startedAt ?? 0) - 1000);
  return {
    files,
    inlineComments,
    brief: buildBrief({
      repository: getFullName(repository),
      issue,
      thread,
      message: isRun ? message : undefined,
      assignment,
      permissions,
      commands: settings.commands,
      guidance,
      discussion: discussion(0),
    }),
    full: (folder) =>
      format(
        folder,
        history && history.runs.length > 0 && buildHandOff("Work so far", history, `${folder}/transcript.md`),
      ),
    followUp: (folder) => format(folder, section("New comments by people with write access", newComments)),
  };
}

async function fetchAssignment(
  { issue, thread, services }: IssueJob,
  repo: RepoMirror,
  settings: RepoSettings,
) {
  const { commands, defaultTip } = settings;
  if (thread.init) return forInit(thread.init, { ...(await fetchPresentConfig(repo, defaultTip)), commands });
  const plans = thread.kind === "planner";
  return buildAssignment(issue, thread, {
    harnessNames: plans ? await services.harnessNames() : [],
    roles: plans ? await readRoles(repo.mirror, settings) : [],
  });
}

async function readKnownTests(job: IssueJob, base: string): Promise<string> {
  if (job.thread.init) return "";
  const document = await job.readRepository();
  return describeKnownTests(
    listFailingTests(document, base),
    listFlakyTests(document, await job.engine.now()),
  );
}
