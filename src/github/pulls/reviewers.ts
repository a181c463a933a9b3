import { COPILOT_LOGIN, isReviewBot, namesCopilot } from "../../config/schema/review-bots.ts";
import { getHttpStatus, hasStatus } from "../errors.ts";
import type { Repository } from "../repository.ts";

type Cause =
  | "no-members-permission"
  | "no-access"
  | "unknown-person"
  | "unknown-team"
  | "other-organisation"
  | "copilot";
/** `message` is GitHub's. */
type UnaskedReviewer = { name: string } & ({ cause: Cause } | { cause: "other"; message: string });

const sameName = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();
const isTeam = (name: string) => name.includes("/");
const getSlug = (team: string) => team.slice(team.indexOf("/") + 1).toLowerCase();

/**
 * Requests reviews from people, and from teams named `org/team`. Returns those that could not be asked. It only adds,
 * so it is safe to repeat.
 */
export async function requestReviews(repository: Repository, number: number, reviewers: string[]) {
  const names = [...new Set(reviewers.map((name) => name.replace(/^@/, "")))];
  const teams = names.filter(isTeam);
  // A request has only the team's slug, which GitHub would look for in the repository's own organisation.
  const isOwn = (team: string) => sameName(team, `${repository.repoParams.owner}/${getSlug(team)}`);
  const foreign = teams.filter((team) => !isOwn(team));
  return [
    ...(await ask(
      repository,
      number,
      names.filter((name) => !isTeam(name)),
    )),
    ...(await ask(repository, number, teams.filter(isOwn))),
    ...foreign.map((name): UnaskedReviewer => ({ name, cause: "other-organisation" })),
  ];
}

/** One bad name makes GitHub refuse the whole request, so after a refusal each is asked alone. */
async function ask(repository: Repository, number: number, names: string[]): Promise<UnaskedReviewer[]> {
  if (names.length === 0) return [];
  const reply = await send(repository, number, names);
  const unasked: UnaskedReviewer[] = [];
  for (const name of names) {
    if (!(reply instanceof Error)) {
      const cause = await explainIfIgnored(repository, name, reply);
      if (cause) unasked.push({ name, cause });
    } else if (names.length > 1) unasked.push(...(await ask(repository, number, [name])));
    else unasked.push(await explainRefusal(repository, name, reply));
  }
  return unasked;
}

interface Requested {
  people: { login: string; type: string }[];
  slugs: string[];
}

/** Returns all whose review the PR waits for, or GitHub's refusal. */
async function send(
  { octokit, repoParams }: Repository,
  number: number,
  names: string[],
): Promise<Requested | Error> {
  try {
    const { data } = await octokit.rest.pulls.requestReviewers({
      ...repoParams,
      pull_number: number,
      reviewers: names
        .filter((name) => !isTeam(name))
        .map((name) => (namesCopilot(name) ? COPILOT_LOGIN : name)),
      team_reviewers: names.filter(isTeam).map(getSlug),
    });
    return {
      people: data.requested_reviewers ?? [],
      slugs: data.requested_teams?.map(({ slug }) => slug) ?? [],
    };
  } catch (error) {
    if (error instanceof Error && hasStatus([403, 422], error)) return error;
    throw error;
  }
}

/** GitHub ignores a name that it does not know, and answers as if all went well. */
async function explainIfIgnored(repository: Repository, name: string, { people, slugs }: Requested) {
  // A team can also be missing because GitHub has chosen some of its members in its place.
  if (isTeam(name)) return slugs.includes(getSlug(name)) ? undefined : findTeamFault(repository, name);
  if (namesCopilot(name)) return people.some((user) => isReviewBot([name], user)) ? undefined : "copilot";
  return people.some(({ login }) => sameName(login, name)) ? undefined : "unknown-person";
}

async function explainRefusal(repository: Repository, name: string, error: Error): Promise<UnaskedReviewer> {
  if (namesCopilot(name)) return { name, cause: "copilot" };
  const cause = isTeam(name) ? await findTeamFault(repository, name) : undefined;
  if (cause) return { name, cause };
  // Every refusal is a 422, and only its text tells this one from the rest.
  return /collaborator/i.test(error.message)
    ? { name, cause: "no-access" }
    : { name, cause: "other", message: error.message };
}

/** Undefined if the App can see the team. */
async function findTeamFault({ octokit, repoParams }: Repository, team: string) {
  try {
    await octokit.rest.teams.getByName({ org: repoParams.owner, team_slug: getSlug(team) });
    return undefined;
  } catch (error) {
    if (!hasStatus([403, 404], error)) throw error;
    return getHttpStatus(error) === 403 ? "no-members-permission" : "unknown-team";
  }
}
