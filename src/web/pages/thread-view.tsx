import type { Listed } from "../../engine/records/directory.ts";
import type { Issue, Run, Thread } from "../../threads/model/documents.ts";
import { stateOf, threadOf } from "../../threads/model/state.ts";
import { titleOfThread } from "../../threads/wording/prompts/delegation.ts";
import { notFound, repositoryOf, threadPath, type Visit } from "../context.ts";
import { StatePill } from "../parts/basics.tsx";

/** The thread that a page is about. */
export interface Subject {
  repository: Listed;
  issue: Issue;
  thread: Thread;
  /** The run that `?run=` names. */
  run?: Run;
  path: string;
  /** The repository's page on GitHub. */
  home: string;
}

export async function subjectOf(c: Visit): Promise<Subject> {
  const { engine, website } = c.var.backing;
  const repository = await repositoryOf(c);
  const id = c.req.param("thread") ?? "";
  const issue = await engine.store.read({ repo: repository.id, number: parseInt(id) });
  const thread = threadOf(issue, id);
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

export function Title({ repository, issue, thread, path, home, still }: Subject & { still?: boolean }) {
  const { id, pull } = thread;
  return (
    <div id="title" data-live={still ? undefined : ""}>
      <h1>{titleOfThread(thread)}</h1>
      <p class="line">
        <a class="id" href={path}>
          {id}
        </a>
        <StatePill state={stateOf(thread)} />
        <a href={`${home}/issues/${issue.key.number}`}>
          {repository.name}#{issue.key.number}
        </a>
        {pull && <a href={`${home}/pull/${pull.number}`}>PR #{pull.number}</a>}
      </p>
    </div>
  );
}
