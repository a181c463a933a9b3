import { size } from "../../config/schema/units.ts";
import { update } from "../../merge/update/update.ts";
import type { Work } from "../../threads/model/documents.ts";
import { createIgnoreMatcher } from "../../threads/plans/globs.ts";
import { buildSquashMessage } from "../../threads/wording/commits.ts";
import { pushBlocked, type PushViolations } from "../../threads/wording/pushes.ts";
import type { IssueJob, WorkerContext } from "../job.ts";
import type { RepoMirror, Rules } from "../repo/repo-mirror.ts";
import { createRedactor, fetchSecrets, type Secrets } from "../repo/secrets.ts";
import { storeWork } from "../work/stored-work.ts";

/** Commits that are on GitHub already, so that what they hold is not the agent's doing. */
async function listPublishedCommits(
  job: IssueJob,
  repo: RepoMirror,
  base: string,
  pushed: string | undefined,
): Promise<string[]> {
  const { issue, thread } = job;
  const { mirror } = repo;
  const { source } = thread;
  const others = issue.threads.flatMap((other) => [other.pushed, other.pull?.head]);
  const published = [];
  for (const commit of new Set([
    base,
    pushed,
    source && "pull" in source ? source.commit : undefined,
    ...others,
  ])) {
    if (commit && (await mirror.has(commit))) published.push(commit);
  }
  return published;
}

/** The paths in which a commit differs from the merge of the published ones that it builds on. */
async function listOwnChanges(
  repo: RepoMirror,
  [first, ...others]: string[],
  commit: string,
): Promise<string[]> {
  const { mirror, author } = repo;
  let ours = first ?? commit;
  for (const theirs of others) {
    const merged = await update({ mirror, author, ours, theirs, message: "Stand-in" });
    ours =
      merged.kind === "merged"
        ? merged.commit
        : await mirror.commit(merged.marked, [ours, theirs], "Stand-in", author);
  }
  return (await mirror.changes(ours, commit)).flatMap(({ path, from }) => (from ? [from, path] : [path]));
}

async function findViolations(
  repo: RepoMirror,
  { config: { push } }: Rules,
  commit: string,
  published: string[],
  secrets: Secrets,
) {
  const { mirror } = repo;
  const mostSize = size.parse(push["max-file-size"]);
  const { parents, large, ...found } = await mirror.inspectUnpushed({
    commit,
    published,
    maxSize: mostSize,
    secrets: [...secrets.keys()],
    withPaths: push.protected.length > 0,
  });

  const isProtected = createIgnoreMatcher(push.protected);
  const changed = push.protected.length > 0 ? await listOwnChanges(repo, parents, commit) : [];
  const protectedPaths = changed.filter(isProtected);

  const leaks = new Map<string, PushViolations["secrets"][number]>();
  for (const { path, secret } of found.secrets) {
    const { name = "" } = secrets.get(secret) ?? {};
    // A value that the repository holds already, as an example file's, is no secret from it.
    if (!leaks.has(path + name) && !(await mirror.containsText(published[0] ?? commit, secret)))
      leaks.set(path + name, { path, name });
  }
  return {
    parents,
    touchesProtected: found.paths.some(isProtected),
    objections: { protectedPaths, large, secrets: [...leaks.values()] },
  };
}

/**
 * The work as it may be pushed, or why it may not. Where only earlier commits or their messages hold what may not be
 * pushed, the commits that are not pushed yet become one.
 */
export async function guardPush(
  job: IssueJob,
  repo: RepoMirror,
  worker: WorkerContext,
  rules: Rules,
  { work, pushed }: { work: Work; pushed?: string },
  base: string,
): Promise<{ work: Work } | { reason: string }> {
  const { mirror, author } = repo;
  if (work.head === pushed) return { work };
  const published = await listPublishedCommits(job, repo, base, pushed);
  const secrets = await fetchSecrets(repo, worker);
  const first = await findViolations(repo, rules, work.head, published, secrets);
  const isClean = ({ large, secrets }: PushViolations) => large.length + secrets.length === 0;
  let { objections } = first;
  let cleared = work;
  const conceal = createRedactor(secrets);
  if (!isClean(objections) || (first.touchesProtected && objections.protectedPaths.length === 0)) {
    const head = await mirror.commit(
      work.head,
      first.parents,
      conceal(buildSquashMessage(job.thread)),
      author,
    );
    ({ objections } = await findViolations(repo, rules, head, published, secrets));
    cleared = {
      head,
      files:
        work.files === work.head
          ? head
          : await mirror.commit(work.files, [head], "Uncommitted files", author),
    };
  }
  const { protectedPaths } = objections;
  if (isClean(objections) && protectedPaths.length === 0) {
    if (cleared !== work) await storeWork(job, repo, cleared, job.thread.base.commit ?? base);
    return { work: cleared };
  }
  const [from = base] = first.parents;
  const patch = isClean(objections) ? await mirror.diff(from, work.head, protectedPaths.slice(0, 20)) : "";
  return { reason: conceal(pushBlocked(objections, rules.config, patch)) };
}
