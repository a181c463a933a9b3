import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import type { Agent, Issue, Run, Thread } from "../../threads/model/documents.ts";
import { getState, getThread } from "../../threads/model/state.ts";
import { getBranchRange } from "../../threads/views/diffs.ts";
import { getThreadName } from "../../threads/wording/prompts/delegation.ts";
import { notFound, requireRepository, threadPath, type RequestContext } from "../context.ts";
import { Choices, StatePill } from "../parts/basics.tsx";

export interface ThreadView {
  c: RequestContext;
  repository: KnownRepository;
  issue: Issue;
  thread: Thread;
  /** The run that `?run=` names. */
  run?: Run;
  path: string;
  repoUrl: string;
}

export async function readThreadView(c: RequestContext): Promise<ThreadView> {
  const { engine, website } = c.env;
  const repository = await requireRepository(c);
  const id = c.req.param("thread") ?? "";
  const issue = await engine.store.read({ repo: repository.id, number: parseInt(id) });
  const thread = getThread(issue, id);
  const wanted = c.req.query("run");
  const run = thread?.runs.find(({ number }) => String(number) === wanted);
  if (!issue || !thread || (wanted !== undefined && !run)) throw notFound();
  const repoUrl = `${website}/${repository.name}`;
  const path = threadPath(repository.id, id);
  return { c, repository, issue, thread, run, path, repoUrl };
}

export const formatAgentName = ({ harness, model }: Agent) => (model ? `${harness}:${model}` : harness);

export function Title({
  repository,
  issue,
  thread,
  path,
  repoUrl,
  tab,
}: ThreadView & { tab: "Thread" | "Review" }) {
  const { id, pull } = thread;
  const tabs = Object.entries({ Thread: path, Review: `${path}/diff` });
  return (
    <div id="title" class="heading thread-title" data-live="">
      <div>
        <h1>{getThreadName(thread)}</h1>
        <p class="line">
          <a class="id" href={path}>
            {id}
          </a>
          <StatePill state={getState(thread)} />
          <a href={`${repoUrl}/issues/${issue.key.number}`}>
            {repository.name}#{issue.key.number}
          </a>
          {pull && <a href={`${repoUrl}/pull/${pull.number}`}>PR #{pull.number}</a>}
        </p>
      </div>
      {(tab === "Review" || getBranchRange(thread)) && (
        <Choices
          name="Pages of this thread"
          choices={tabs.map(([label, href]) => ({ label, href, chosen: label === tab }))}
        />
      )}
    </div>
  );
}
