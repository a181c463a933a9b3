/** The maintainer opens a PR from a new branch. By default it adds one file, named as the branch is. */
export async function openPull(
  repo,
  branch,
  { files = { [branch]: `${branch}\n` }, base = "main", ...rest } = {},
) {
  await repo.push(files, { to: branch, from: base });
  const request = { ...repo.at, title: `Add ${branch}`, head: branch, base, ...rest };
  return repo.pull((await repo.as().rest.pulls.create(request)).data.number);
}

/** Has an agent run `command` on top of another PR, and waits until its own PR is in review. */
export async function stackOn(repo, parent, title, command) {
  const issue = await repo.openIssue(title);
  await issue.comment(`/agent --base ${await parent.branch()}`);
  await (await issue.turn()).does(command);
  const pull = await issue.pull();
  await pull.reaches("in-review");
  return { issue, pull };
}
