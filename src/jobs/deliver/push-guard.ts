import { size } from "../../config/schema/units.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import { createRedactor } from "../../text/redact.ts";
import type { Thread, Work } from "../../threads/model/documents.ts";
import { createIgnoreMatcher } from "../../threads/plans/globs.ts";
import { buildSquashMessage } from "../../threads/wording/commits.ts";
import { pushBlocked, type PushViolations } from "../../threads/wording/pushes.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { fetchSecrets, type Secrets } from "../repo/secrets.ts";
import { filterPresent } from "../work/commits.ts";
import { type Commits, findOwnChanges, findWorkflowChanges, isWorkflowPath } from "../work/own-changes.ts";
import { storeWork } from "../work/stored-work.ts";

/** The commit of a person's PR that the thread is a copy of, unless it would bring in an outsider's workflows. */
async function findCopiedCommit(repo: RepoMirror, { source }: Thread, trusted: Commits) {
  if (!source || !("pull" in source) || !(await repo.mirror.has(source.commit))) return [];
  const isTrusted =
    (await findWorkflowChanges(repo, trusted, source.commit)).inHistory.length === 0 ||
    (await fetchPull(repo.repository, source.pull)).branch !== undefined;
  return isTrusted ? [source.commit] : [];
}

/** Commits that are already on GitHub, beginning with the base's. The agent is not responsible for their content. */
async function listPublishedCommits(
  { issue, thread }: IssueJob,
  repo: RepoMirror,
  base: string,
  pushed?: string,
): Promise<Commits> {
  const heads = issue.threads.flatMap((other) => [other.pushed, other.pull?.head]);
  const own: Commits = [base, ...(await filterPresent(repo.mirror, [pushed, ...heads]))];
  return [...own, ...(await findCopiedCommit(repo, thread, own))];
}

async function findViolations(
  repo: RepoMirror,
  { config: { push } }: RepoSettings,
  commit: string,
  published: Commits,
  secrets: Secrets,
  configPath?: string,
) {
  const { mirror } = repo;

  const { parents, large, ...found } = await mirror.inspectUnpushed({
    commit,
    published,
    maxSize: size.parse(push["max-file-size"]),
    secrets: [...secrets.keys()],
    withPaths: true,
  });

  const isListed = createIgnoreMatcher(push.protected);
  const isProtected = (path: string) => isListed(path) || (!push.workflows && isWorkflowPath(path));
  const [first = published[0], ...others] = parents;
  const { merged, paths } = await findOwnChanges(repo, [first, ...others], commit);
  const protectedPaths = paths.filter((path) => path !== configPath && isProtected(path));

  const leaks = new Map<string, PushViolations["secrets"][number]>();
  for (const { path, secret } of found.secrets) {
    const { name = "" } = secrets.get(secret) ?? {};
    // A value that the repository already contains, as in an example file, is not a leak.
    if (!leaks.has(path + name) && (await mirror.findText(published[0], [secret])).length === 0)
      leaks.set(path + name, { path, name });
  }
  return {
    parents,
    merged,
    // No config of `/init` but the last has been allowed.
    touchesProtected: found.paths.some((path) => configPath !== undefined || isProtected(path)),
    violations: { protectedPaths, large, secrets: [...leaks.values()] },
  };
}

/**
 * Returns the work to push, or why it must not be pushed. If only earlier commits or their messages break a rule,
 * the unpushed commits are squashed. `configPath` is the one protected file that the thread of `/init` may change.
 */
export async function guardPush(
  job: IssueJob,
  repo: RepoMirror,
  settings: RepoSettings,
  { work, pushed }: { work: Work; pushed?: string },
  base: string,
  configPath?: string,
): Promise<{ work: Work } | { reason: string }> {
  const { mirror, author } = repo;
  if (work.head === pushed) return { work };
  const published = await listPublishedCommits(job, repo, base, pushed);
  const secrets = await fetchSecrets(repo);
  const first = await findViolations(repo, settings, work.head, published, secrets, configPath);
  const isClean = ({ large, secrets }: PushViolations) => large.length + secrets.length === 0;
  let { violations } = first;
  let allowed = work;
  const redact = createRedactor(secrets.keys());
  if (!isClean(violations) || (first.touchesProtected && violations.protectedPaths.length === 0)) {
    const message = redact(buildSquashMessage(job.thread));
    const head = await mirror.commit(work.head, first.parents, message, author);
    ({ violations } = await findViolations(repo, settings, head, published, secrets, configPath));
    const files =
      work.files === work.head ? head : await mirror.commit(work.files, [head], "Uncommitted files", author);
    allowed = { head, files };
  }
  const { protectedPaths } = violations;
  if (isClean(violations) && protectedPaths.length === 0) {
    if (allowed !== work) await storeWork(job, repo, allowed, job.thread.base.commit ?? base);
    return { work: allowed };
  }
  const patch = isClean(violations)
    ? await mirror.diff(first.merged, work.head, protectedPaths.slice(0, 20))
    : "";
  return { reason: redact(pushBlocked(violations, settings.config, patch)) };
}
