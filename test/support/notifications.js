const MENTION = /(?<!\w)@[a-z\d][\w-]*/gi;
/** A name in code mentions no one. */
const CODE = /`[^`\n]*`/g;

/** The requests that notify those who watch a repository, or the person whom they name. */
const KINDS = [
  ["comment", "POST", /\/issues\/\d+\/comments$/],
  ["pull request", "POST", /\/pulls$/],
  ["issue", "POST", /\/issues$/],
  ["review", "POST", /\/pulls\/\d+\/(reviews|comments)/],
  ["review request", "POST", /\/requested_reviewers$/],
  ["assignment", "POST", /\/assignees$/],
];

/** Coppice's writes to a repository that GitHub has accepted. A mutation names no repository, so all are listed. */
const listWrites = ({ testbed, name }) =>
  testbed.github.exchanges.filter(
    ({ actor, method, path, status, requestBody }) =>
      actor === "coppice[bot]" &&
      method !== "GET" &&
      status < 300 &&
      (path.startsWith(`/repos/${name}/`) || /^\s*mutation/.test(requestBody?.query ?? "")),
  );

/** How often Coppice has notified people, by kind. A mention counts also in an edit. */
export function countNotifications(repo) {
  const kinds = listWrites(repo).flatMap(({ method, path, requestBody: { body, query, state } = {} }) => [
    ...KINDS.filter((kind) => kind[1] === method && kind[2].test(path)).map(([name]) => name),
    ...(body?.replaceAll(CODE, "").match(MENTION) ?? []).map(() => "mention"),
    ...(query?.match(/markPullRequestReadyForReview|(add|submit)PullRequestReview\w*/g) ?? []),
    ...(state ? [`state: ${state}`] : []),
  ]);
  return Object.fromEntries(
    [...new Set(kinds)].map((kind) => [kind, kinds.filter((one) => one === kind).length]),
  );
}

/** Coppice's edits of a PR's title or description. */
export const listEdits = (repo, { number }) =>
  listWrites(repo)
    .filter(({ method, path }) => method === "PATCH" && path.endsWith(`/pulls/${number}`))
    .map(({ requestBody }) => requestBody)
    .filter(({ title, body }) => title ?? body);
