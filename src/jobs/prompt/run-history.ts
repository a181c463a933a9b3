import { buildHandOff, type RunHistory } from "../../agents/hand-off.ts";
import { section } from "../../agents/prompt.ts";
import type { Engine } from "../../engine/engine.ts";
import { fetchIssue } from "../../github/issues/issues.ts";
import { filterByWriters } from "../../github/people.ts";
import { cut } from "../../text/cut.ts";
import { fencedVerbatim } from "../../text/markdown/escape.ts";
import { visibleText, visibleTitle } from "../../text/markdown/visible.ts";
import type { Issue, Message, Thread } from "../../threads/model/documents.ts";
import { getSender } from "../../threads/model/senders.ts";
import { getRunHistory, getThread, isSettled } from "../../threads/model/state.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";

const MAX_REFERENCES = 5;
const MAX_REFERENCE_BYTES = 8000;
const MAX_RUNS = 20;

/** What a message with no text of its own asked for. */
const WORDLESS: Partial<Record<Message["origin"], string>> = {
  task: "The task.",
  retry: "Another try.",
  fork: "An alternative to the work so far.",
  review: "What the review's inline comments ask.",
  merge: "To make the work fit with what was merged into it.",
  results: "To bring in the results of delegated work.",
  findings: "To take in a fork's findings.",
};

export async function readRunHistory(
  engine: Engine,
  mirror: Mirror,
  issue: Issue,
  thread: Thread,
): Promise<RunHistory> {
  const runs = getRunHistory(issue, thread)
    .slice(-MAX_RUNS)
    .map(async ({ thread: id, run }) => ({
      name: `Thread ${id}, run ${run.number}, by ${run.agent.harness}`,
      from: getSender(getThread(issue, id) ?? thread, run.message),
      request: run.message.text || (WORDLESS[run.message.origin] ?? "What their comment asks."),
      outcome: run.outcome ?? "running",
      summary: run.summary ?? "",
      transcript: await engine.archive(issue.key, id).transcript(run.number),
    }));
  const { work, base } = thread;
  const changes =
    work && base.commit && (await mirror.has(work.files)) && (await mirror.has(base.commit))
      ? await mirror.changes(base.commit, work.files)
      : [];
  return {
    runs: await Promise.all(runs),
    changedFiles: changes.map(({ path, status }) => `${path} (${status})`),
  };
}

interface Reference {
  number: number;
  task: Thread["task"];
  history?: RunHistory;
}

/** Resolves each `#123` in a message to a thread, or else to an issue by a writer. */
export async function fetchReferences(job: IssueJob, repo: RepoMirror, text: string): Promise<Reference[]> {
  const { repository, mirror } = repo;

  const own = [job.issue.key.number, job.thread.pull?.number];
  const numbers = new Set(
    [...text.matchAll(/(?<![\w/&])#([1-9]\d{0,8})\b/g)].map(([, number]) => Number(number)),
  );
  const references: Reference[] = [];
  for (const number of [...numbers].filter((found) => !own.includes(found)).slice(0, MAX_REFERENCES)) {
    const issue = await job.engine.store.read(await job.engine.findKey(repository.id, number));
    const threads = issue?.threads ?? [];
    const thread =
      threads.find(({ pull }) => pull?.number === number) ??
      threads.findLast((one) => one.pull?.state === "merged" || !isSettled(one)) ??
      threads.at(-1);
    if (issue && thread) {
      const history = await readRunHistory(job.engine, mirror, issue, thread);
      references.push({ number, task: thread.task, history });
      continue;
    }
    const found = await fetchIssue(repository, number);
    for (const { title, body } of await filterByWriters(repository, found ? [found] : [])) {
      references.push({ number, task: { title: visibleTitle(title), body: visibleText(body) } });
    }
  }
  return references;
}

export const describeReference = ({ number, task, history }: Reference, folder: string) =>
  paragraphs(
    section(
      `For context: #${number}`,
      fencedVerbatim(`### ${task.title}\n\n${cut(task.body, MAX_REFERENCE_BYTES)}`),
    ),
    history &&
      buildHandOff(
        `What was done for #${number}`,
        history,
        `${folder}/transcript-${number}.md`,
        MAX_REFERENCE_BYTES,
      ),
  );
