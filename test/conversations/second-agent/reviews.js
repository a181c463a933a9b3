const list = (repo, pull, what) =>
  repo.as().paginate(`GET /repos/{owner}/{repo}/pulls/{pull_number}/${what}`, {
    ...repo.at,
    pull_number: pull.number,
  });

/** The reviews that a second agent has posted, each with its inline findings. */
export async function listAgentReviews(repo, pull) {
  const [reviews, comments] = [await list(repo, pull, "reviews"), await list(repo, pull, "comments")];
  return reviews
    .filter(({ body }) => body.startsWith("<!-- coppice:review "))
    .map((review) => ({
      ...review,
      findings: comments.filter(({ pull_request_review_id: id }) => id === review.id),
    }));
}

/** Waits for the review of that index. */
export const agentReview = (repo, pull, index = 0) =>
  pull.until(`a review of #${pull.number}`, async () => (await listAgentReviews(repo, pull))[index]);

/** The logins of the PR's assignees and requested reviewers. */
export async function listAsked(pull) {
  const { assignees, requested_reviewers: reviewers } = await pull.get();
  return [...assignees, ...reviewers].map(({ login }) => login);
}

export const waitUntilAsked = (pull) =>
  pull.until("an assignee and a reviewer", async () => (await listAsked(pull)).length === 2);

export async function openPersonsPull(repo, files, body) {
  await repo.push(files, { to: "feature", from: "main" });
  const request = { ...repo.at, title: "Add rows", body, head: "feature", base: "main" };
  return repo.pull((await repo.as().rest.pulls.create(request)).data.number);
}
