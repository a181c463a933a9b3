import { isOwnPost, withMarker } from "../issues/comments.ts";
import { ignoreStatus } from "../errors.ts";
import type { Repository } from "../repository.ts";

const TOPIC = "rules";

/** The newest open PR that this App has opened for rules. */
export async function findRulesPull(repository: Repository): Promise<number | undefined> {
  const { octokit, repoParams } = repository;
  const pulls = await octokit.paginate(octokit.rest.pulls.list, {
    ...repoParams,
    state: "open",
    per_page: 100,
  });
  return pulls.find(isOwnPost(repository, TOPIC))?.number;
}

export async function openRulesPull(
  { octokit, repoParams }: Repository,
  { text, draft, ...rest }: { title: string; text: string; head: string; base: string; draft: boolean },
): Promise<number> {
  const pull = { ...repoParams, ...rest, body: withMarker(TOPIC, text) };
  // Some GitHub plans have no drafts in private repositories.
  const asDraft = draft && (await ignoreStatus([422], octokit.rest.pulls.create({ ...pull, draft })));
  return (asDraft || (await octokit.rest.pulls.create(pull))).data.number;
}
