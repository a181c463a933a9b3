import { createHash } from "node:crypto";
import { fetchRepoConfig } from "../../github/config/read.ts";
import { observeIssue, openIssueOnce } from "../../github/issues/issues.ts";
import { isWriter } from "../../github/people.ts";
import { getFullName } from "../../github/repository.ts";
import type { Agent, Delegation } from "../../threads/model/documents.ts";
import { awaitResult, isSameRef } from "../../threads/issue/waits.ts";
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

/** Opens an issue for the task, here or in the repository `otherRepo`, and starts its thread. The caller's issue pays. */
export async function delegateAsIssue(
  caller: Caller,
  { task, title, agent, role, delegation }: DelegationRequest,
  otherRepo: string | undefined,
): Promise<ToolAnswer> {
  const { engine, github, issue, thread, by } = caller;
  if ((thread.delegated?.length ?? 0) >= MAX_DELEGATED_ISSUES)
    return { refusal: `A thread may open ${MAX_DELEGATED_ISSUES} issues.` };
  const here = getFullName(await caller.repository());
  // One message, so the agent cannot tell whether the repository is private, is missing or does not allow it.
  const refusal = `${otherRepo} takes no work from here. For that, Coppice must be installed on it, its own config file must list ${here} under \`delegation.from\`, and ${by} must have write access to it.`;
  const access = otherRepo
    ? await github.find(otherRepo)
    : { installation: issue.installation, repo: issue.key.repo };
  if (!access) return { refusal };
  const repository = await caller.repository(access);
  const reading = otherRepo ? await fetchRepoConfig(repository, { inherit: false }) : issue;
  if (!("config" in reading)) return { refusal };
  const isAllowed = reading.config.delegation.from.some((name) => name.toLowerCase() === here.toLowerCase());
  if (otherRepo && !(isAllowed && (await isWriter(repository, by)))) return { refusal };

  const source = otherRepo ? here : undefined;
  const ancestors = delegation.by.map((ref) => ({ repository: source, ...ref }));
  const origin = `${source ?? ""}#${issue.key.number}`;
  // An interrupted run that asks again finds the issue that it already opened.
  const request = thread.runs.at(-1)?.message.id;
  const hash = createHash("sha256").update(JSON.stringify([issue.key, request, task, agent, role]));
  const topic = `delegated ${hash.digest("hex").slice(0, 32)}`;
  const since = thread.runs.find(({ message }) => message.id === request)?.startedAt ?? 0;
  const text = delegatedIssue(by, origin, task);
  const number = await openIssueOnce(repository, { topic, title, text, since });

  const key = { repo: access.repo, number };
  const observed = await observeIssue(repository, number, [], await engine.now());
  const started = await caller.dispatch(key, {
    type: "work-requested",
    issueContext: { key, installation: access.installation, isPull: false, config: reading.config, observed },
    by,
    task: { title, body: task },
    agent,
    text: "",
    schedule: issue.schedule,
    delegated: {
      role,
      delegation: { ...delegation, by: ancestors },
      payer: issue.payer ?? { ...issue.key, name: `${here}#${issue.key.number}` },
    },
  });
  const ref = {
    repo: access.repo,
    thread: started?.threads[0]?.id ?? "",
    repository: otherRepo && getFullName(repository),
  };
  return updateThread(caller, caller.self, (_draft, parent) => {
    parent.delegated = [...(parent.delegated ?? []).filter((other) => !isSameRef(other, ref)), ref];
    awaitResult(parent, ref);
    return { reply: delegatedAs(formatThreadRef(ref)) };
  });
}
