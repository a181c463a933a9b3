/** The PR that a reply to `/learn` names. */
export const pullIn = (repo, reply) => repo.pull(Number(/#(\d+)/.exec(reply)?.[1]));

/** The rules of a file, without their links. */
export const listRules = (text) =>
  [...text.matchAll(/^- (.*?)(?: \(\[#\d+\]\(\S+\)\))?\r?$/gm)].map(([, rule]) => rule);

export async function openPersonsPull(repo, files, options) {
  await repo.push(files, { to: "feature", from: "main" });
  const pull = { ...repo.at, title: "A feature", head: "feature", base: "main", ...options };
  return repo.pull((await repo.as().rest.pulls.create(pull)).data.number);
}
