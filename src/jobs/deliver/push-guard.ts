import { size } from "../../config/schema/units.ts";
import { createRedactor } from "../../text/redact.ts";
import type { Work } from "../../threads/model/documents.ts";
import { createIgnoreMatcher } from "../../threads/plans/globs.ts";
import { buildSquashMessage } from "../../threads/wording/commits.ts";
import { pushBlocked, type PushViolations } from "../../threads/wording/pushes.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { fetchSecrets, type Secrets } from "../repo/secrets.ts";
import { filterPresent, listChangedPaths, mergeWithMarkers } from "../work/commits.ts";
import { storeWork } from "../work/stored-work.ts";

/** Commits that are already on GitHub. The agent is not responsible for their content. */
function listPublishedCommits(
  { issue, thread: { source } }: IssueJob,
  mirror: Mirror,
  base: string,
  pushed?: string,
) {
  const copied = source && "pull" in source ? source.commit : undefined;
  const others = issue.threads.flatMap((other) => [other.pushed, other.pull?.head]);
  return filterPresent(mirror, [base, pushed, copied, ...others]);
}

/** The paths in which a commit differs from the merge of the published ones that it builds on. */
async function listOwnChanges(
  repo: RepoMirror,
  [first, ...others]: string[],
  commit: string,
): Promise<string[]> {
  let ours = first ?? commit;
  for (const theirs of others) ours = (await mergeWithMarkers(repo, ours, theirs)).commit;
  return listChangedPaths(repo.mirror, ours, commit);
}

async function findViolations(
  repo: RepoMirror,
  { config: { push } }: RepoSettings,
  commit: string,
  published: string[],
  secrets: Secrets,
  configPath?: string,
) {
  const { mirror } = repo;

  const { parents, large, ...found } = await mirror.inspectUnpushed({
    commit,
    published,
    maxSize: size.parse(push["max-file-size"]),
    secrets: [...secrets.keys()],
    withPaths: push.protected.length > 0 || configPath !== undefined,
  });

  const isProtected = createIgnoreMatcher(push.protected);
  const changed = push.protected.length > 0 ? await listOwnChanges(repo, parents, commit) : [];
  const protectedPaths = changed.filter((path) => path !== configPath && isProtected(path));

  const leaks = new Map<string, PushViolations["secrets"][number]>();
  for (const { path, secret } of found.secrets) {
    const { name = "" } = secrets.get(secret) ?? {};
    // A value that the repository already contains, as in an example file, is not a leak.
    if (!leaks.has(path + name) && (await mirror.findText(published[0] ?? commit, [secret])).length === 0)
      leaks.set(path + name, { path, name });
  }
  return {
    parents,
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
  const published = await listPublishedCommits(job, mirror, base, pushed);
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
  const [from = base] = first.parents;
  const patch = isClean(violations) ? await mirror.diff(from, work.head, protectedPaths.slice(0, 20)) : "";
  return { reason: redact(pushBlocked(violations, settings.config, patch)) };
}
