import { createHash } from "node:crypto";
import { fetchRepoConfig } from "../../github/config/read.ts";
import { observeIssue, openIssueOnce } from "../../github/issues/issues.ts";
import { isWriter } from "../../github/people.ts";
import type { Agent, Delegation } from "../../threads/model/documents.ts";
import { awaitResult, isSameRef, toThreadRef } from "../../threads/issue/waits.ts";
import { delegatedAs, formatThreadRef } from "../../threads/wording/prompts/delegation.ts";
import { delegatedIssue } from "../../threads/wording/notices.ts";
import { type Caller, updateThread, type ToolAnswer } from "./tool.ts";

const MAX_DELEGATED_ISSUES = 50;

export interface DelegationRequest {
  task: string;
  title: string;
  agent: Agent;
  role?: string;
  delegation: Delegation;
}

/** Opens an issue for the task, here or in the repository `abroad`, and starts its thread. The caller's issue pays. */
export async function delegateAsIssue(
  caller: Caller,
  order: DelegationRequest,
  abroad: string | undefined,
): Promise<ToolAnswer> {
  const { engine, github, issue, thread, by, task: job } = caller;
  if ((thread.delegated?.length ?? 0) >= MAX_DELEGATED_ISSUES)
    return { refusal: `A thread may open ${MAX_DELEGATED_ISSUES} issues.` };
  const { owner, repo } = (await caller.repository()).at;
  const here = `${owner}/${repo}`;
  // One answer for a repository that is private, absent or unwilling, so that none can be told from the others.
  const refusal = `${abroad} takes no work from here. For that, Coppice must be installed on it, its own config file must list ${here} under \`delegation.from\`, and ${by} must have write access to it.`;
  const access = abroad
    ? await github.find(abroad)
    : { installation: issue.installation, repo: issue.key.repo };
  if (!access) return { refusal };
  const repository = await github.repository({ ...access, signal: job.lost });
  const reading = abroad ? await fetchRepoConfig(repository, { inherit: false }) : issue;
  if (!("config" in reading)) return { refusal };
  const consents = reading.config.delegation.from.some((name) => name.toLowerCase() === here.toLowerCase());
  if (abroad && !(consents && (await isWriter(repository, by)))) return { refusal };

  const { task, title, agent, role } = order;
  const home = abroad ? here : undefined;
  const delegation = {
    ...order.delegation,
    by: order.delegation.by.map((ref) => ({ repository: home, ...ref })),
  };
  const origin = `${home ?? ""}#${issue.key.number}`;
  // A run that is cut off and asks again finds the issue that it had opened.
  const request = thread.runs.at(-1)?.message.id;
  const topic = `delegated ${createHash("sha256")
    .update(JSON.stringify([issue.key, request, task, agent, role]))
    .digest("hex")
    .slice(0, 32)}`;
  const since = thread.runs.find(({ message }) => message.id === request)?.startedAt ?? 0;
  const number = await openIssueOnce(repository, {
    topic,
    title,
    text: delegatedIssue(by, origin, task),
    since,
  });

  const key = { repo: access.repo, number };
  const seen = await observeIssue(repository, number, [], await engine.now());
  const started = await caller.dispatch(key, {
    type: "commissioned",
    subject: { key, installation: access.installation, isPull: false, config: reading.config, seen },
    by,
    task: { title, body: task },
    agent,
    text: "",
    schedule: issue.schedule,
    delegated: {
      role,
      delegation,
      payer: issue.payer ?? { ...issue.key, name: `${here}#${issue.key.number}` },
    },
  });
  const ref = {
    repo: access.repo,
    thread: started?.threads[0]?.id ?? "",
    repository: abroad && `${repository.at.owner}/${repository.at.repo}`,
  };
  return updateThread(caller, toThreadRef(issue, thread), (_draft, parent) => {
    parent.delegated = [...(parent.delegated ?? []).filter((other) => !isSameRef(other, ref)), ref];
    awaitResult(parent, ref);
    return { reply: delegatedAs(formatThreadRef(ref)) };
  });
}
