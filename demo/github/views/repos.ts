import type { ChangedFile } from "../git/diff.ts";
import { type Author, type Commit, isSigned, toAuthor } from "../git/commits.ts";
import { fullName, timestamp, type Repo } from "../state/state.ts";
import { linksUnder, nodeId, userOrNull, userView } from "./accounts.ts";

export const repoApiUrl = (repo: Repo) => `${repo.github.url}/repos/${fullName(repo)}`;
export const repoPageUrl = (repo: Repo) => `${repo.github.url}/${fullName(repo)}`;
export const encodePath = (path: string) => path.split("/").map(encodeURIComponent).join("/");

const repoLinks = `archive assignees blobs branches collaborators comments commits compare contents contributors
  deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys
  labels languages merges milestones notifications pulls releases stargazers statuses subscribers subscription
  tags teams trees`;

const zeroCounts =
  "size forks forks_count network_count stargazers_count subscribers_count watchers watchers_count";

export function repoView(repo: Repo) {
  const open = repo.issues.filter((issue) => !issue.closed).length;
  const { host } = new URL(repo.github.url);
  return {
    id: repo.id,
    node_id: nodeId("R", repo.id),
    name: repo.name,
    full_name: fullName(repo),
    owner: userView(repo.github, repo.owner),
    private: repo.private,
    visibility: repo.private ? "private" : "public",
    fork: repo.parent !== undefined,
    default_branch: repo.defaultBranch,
    allow_merge_commit: repo.allows.merge,
    allow_squash_merge: repo.allows.squash,
    allow_rebase_merge: repo.allows.rebase,
    delete_branch_on_merge: repo.deleteBranchOnMerge,
    url: repoApiUrl(repo),
    html_url: repoPageUrl(repo),
    clone_url: `${repoPageUrl(repo)}.git`,
    git_url: `git://${host}/${fullName(repo)}.git`,
    ssh_url: `git@${host}:${fullName(repo)}.git`,
    svn_url: repoPageUrl(repo),
    mirror_url: null,
    ...linksUnder(repoApiUrl(repo), repoLinks),
    ...Object.fromEntries(zeroCounts.split(" ").map((name) => [name, 0])),
    open_issues: open,
    open_issues_count: open,
    description: null,
    homepage: null,
    language: null,
    license: null,
    topics: [],
    archived: repo.archived ?? false,
    disabled: false,
    has_issues: !repo.issuesDisabled,
    has_discussions: false,
    has_downloads: false,
    has_pages: false,
    has_projects: false,
    has_wiki: false,
    created_at: repo.createdAt,
    updated_at: repo.createdAt,
    pushed_at: repo.pushedAt,
  };
}

export function commitView(repo: Repo, { sha, tree, parents, author, committer, message }: Commit) {
  const api = repoApiUrl(repo);
  const address = (id: string) => ({
    sha: id,
    url: `${api}/commits/${id}`,
    html_url: `${repoPageUrl(repo)}/commit/${id}`,
  });
  const inUtc = (person: Required<Author>) => ({ ...person, date: timestamp(Date.parse(person.date)) });
  const account = ({ email }: Author) =>
    userOrNull(
      repo.github,
      repo.github.users.find((user) => toAuthor(user).email === email),
    );
  return {
    ...address(sha),
    node_id: nodeId("C", sha),
    comments_url: `${api}/commits/${sha}/comments`,
    author: account(author),
    committer: account(committer),
    parents: parents.map(address),
    commit: {
      url: `${api}/git/commits/${sha}`,
      author: inUtc(author),
      committer: inUtc(committer),
      message,
      tree: { sha: tree, url: `${api}/git/trees/${tree}` },
      comment_count: 0,
      verification: {
        verified: isSigned({ committer }),
        reason: isSigned({ committer }) ? "valid" : "unsigned",
        signature: null,
        payload: null,
        verified_at: null,
      },
    },
  };
}

/** The shorter form of a commit that `push` and `check_suite` webhooks carry. */
export function pushedCommitView(repo: Repo, commit: Commit) {
  const person = ({ name, email }: Author) => ({ name, email });
  const paths = (kinds: string) =>
    commit.changes.filter(({ kind }) => kinds.includes(kind)).map(({ path }) => path);
  return {
    id: commit.sha,
    tree_id: commit.tree,
    distinct: true,
    message: commit.message,
    timestamp: commit.committer.date,
    url: `${repoPageUrl(repo)}/commit/${commit.sha}`,
    author: person(commit.author),
    committer: person(commit.committer),
    added: paths("A"),
    removed: paths("D"),
    modified: paths("MT"),
  };
}

export function changedFileView(repo: Repo, commit: string, file: ChangedFile) {
  const path = encodePath(file.filename);
  return {
    ...file,
    changes: file.additions + file.deletions,
    blob_url: `${repoPageUrl(repo)}/blob/${commit}/${path}`,
    raw_url: `${repoPageUrl(repo)}/raw/${commit}/${path}`,
    contents_url: `${repoApiUrl(repo)}/contents/${path}?ref=${commit}`,
  };
}
