import type { KnownRepository } from "../../engine/records/directory.ts";
import type { Issue, Run, Thread } from "../../threads/model/documents.ts";
import { getState, getThread } from "../../threads/model/state.ts";
import { getThreadName } from "../../threads/wording/prompts/delegation.ts";
import { notFound, requireRepository, threadPath, type RequestContext } from "../context.ts";
import { StatePill } from "../parts/basics.tsx";

/** The thread that a page is about. */
export interface ThreadView {
  repository: KnownRepository;
  issue: Issue;
  thread: Thread;
  /** The run that `?run=` names. */
  run?: Run;
  path: string;
  /** The repository's page on GitHub. */
  home: string;
}

export async function readThreadView(c: RequestContext): Promise<ThreadView> {
  const { engine, website } = c.var.backing;
  const repository = await requireRepository(c);
  const id = c.req.param("thread") ?? "";
  const issue = await engine.store.read({ repo: repository.id, number: parseInt(id) });
  const thread = getThread(issue, id);
  const wanted = c.req.query("run");
  const run = thread?.runs.find(({ number }) => String(number) === wanted);
  if (!issue || !thread || (wanted !== undefined && !run)) throw notFound();
  return {
    repository,
    issue,
    thread,
    run,
    path: threadPath(repository.id, id),
    home: `${website}/${repository.name}`,
  };
}

export function Title({ repository, issue, thread, path, home, still }: ThreadView & { still?: boolean }) {
  const { id, pull } = thread;
  return (
    <div id="title" data-live={still ? undefined : ""}>
      <h1>{getThreadName(thread)}</h1>
      <p class="line">
        <a class="id" href={path}>
          {id}
        </a>
        <StatePill state={getState(thread)} />
        <a href={`${home}/issues/${issue.key.number}`}>
          {repository.name}#{issue.key.number}
        </a>
        {pull && <a href={`${home}/pull/${pull.number}`}>PR #{pull.number}</a>}
      </p>
    </div>
  );
}
