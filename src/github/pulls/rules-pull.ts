import { ignoreStatus } from "../errors.ts";
import type { Repository } from "../repository.ts";

/** The newest open PR that this App has opened from such a branch. People may edit its text, so that is no sign. */
export async function findRulesPull(
  { octokit, repoParams, app }: Repository,
  isRulesBranch: (branch: string) => boolean,
): Promise<number | undefined> {
  const pulls = await octokit.paginate(octokit.rest.pulls.list, {
    ...repoParams,
    state: "open",
    per_page: 100,
  });
  return pulls.find(({ user, head }) => user?.login === app.login && isRulesBranch(head.ref))?.number;
}

export async function openRulesPull(
  { octokit, repoParams }: Repository,
  { text, draft, ...rest }: { title: string; text: string; head: string; base: string; draft: boolean },
): Promise<number> {
  const pull = { ...repoParams, ...rest, body: text };
  // Some GitHub plans have no drafts in private repositories.
  const asDraft = draft && (await ignoreStatus([422], octokit.rest.pulls.create({ ...pull, draft })));
  return (asDraft || (await octokit.rest.pulls.create(pull))).data.number;
}
