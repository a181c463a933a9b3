// What the local GitHub remembers. Git objects and refs are on disk; everything else is in memory.
// Handlers never wait between reading and changing it, so each request is atomic.

import type { KeyObject } from "node:crypto";
import type { Manifest } from "../rules/manifest.ts";
import type { WebhookSender } from "../webhooks/sender.ts";
import { getPermissionsOn, type App, type Permissions, type User } from "./accounts.ts";
import type { RepoChecks } from "./checks.ts";
import type { ExpiringCodes } from "./expiring-codes.ts";
import type { RepoMembers, ReviewRequests } from "./members.ts";
import type { RepoMerges } from "./merges.ts";
import type { Comment, Post, PendingReview, Review, ReviewComment } from "./posts.ts";
import type { RepoRules } from "./rules.ts";

export interface Installation {
  id: number;
  app: App;
  account: User;
  /** Set while the account has agreed to other permissions than the App asks for. */
  accepted?: Permissions;
  /** It covers the account's other repositories, apart from forks. */
  without?: Set<Repo>;
  suspended?: { at: string; by: User };
}

/** What an installation token may do. */
export interface Grant {
  installation: Installation;
  permissions: Permissions;
  repositoryIds?: number[];
  expiresAt: number;
}

export interface Caller {
  user: User;
  grant?: Grant;
  /** Set when the caller sent the App's JWT, which works only for the App's own routes. */
  app?: App;
  /** Set when a person signed in to an App. The token can do only what both of them can. */
  viaApp?: { app: App; expiresAt: number };
}

export interface Label {
  id: number;
  name: string;
  color: string;
  description: string | null;
}

export interface Issue extends Post {
  number: number;
  title: string;
  body: string | null;
  labels: Label[];
  assignees?: User[];
  comments: Comment[];
  closed?: { at: string; by: User };
  stateReason: string | null;
  locked?: boolean;
  /** It stays in the list only so that its number is not used again. */
  deleted?: boolean;
  /** The last edit of the body. A new title is an event instead. */
  edited?: { at: string; by: User };
  /** Set after a transfer. The issue stays here only so that its number is not used again. */
  movedTo?: { repo: Repo; number: number };
}

export interface IssueEvent {
  id: number;
  issue: Issue;
  actor: User;
  event: "labeled" | "unlabeled" | "closed" | "reopened" | "merged" | "renamed";
  createdAt: string;
  commit?: string;
  details?: { label: Pick<Label, "name" | "color"> } | { rename: { from: string; to: string } };
}

export interface Pull extends Issue, ReviewRequests {
  pullId: number;
  head: { repo: Repo; ref: string; sha: string };
  /** As on GitHub, `sha` is where the base stood when the head last moved, not its present tip. */
  base: { ref: string; sha: string };
  draft: boolean;
  size: { commits: number; additions: number; deletions: number; changed_files: number };
  /** Cleared whenever the head or the base moves. */
  testMerge?: { sha: string | null; behind: boolean };
  merged?: { sha: string; by: User };
  reviews: Review[];
  reviewComments: ReviewComment[];
  pendingReviews: Map<User, PendingReview>;
}

export interface Push {
  id: number;
  user: User;
  ref: string;
  before: string;
  after: string;
  forced: boolean;
  at: string;
}

export interface Repo extends RepoChecks, RepoMembers, RepoMerges<Pull>, RepoRules {
  github: GitHubState;
  id: number;
  owner: User;
  name: string;
  formerNames: string[];
  private: boolean;
  archived?: boolean;
  issuesDisabled?: boolean;
  /** Apps are installed on every repository but forks. */
  parent?: Repo;
  gitDir: string;
  createdAt: string;
  pushedAt: string;
  defaultBranch: string;
  /** The present name of each branch that was renamed, by its old one. */
  renamedBranches: Map<string, string>;
  /** Oldest first. */
  pushes: Push[];
  deleteBranchOnMerge: boolean;
  labels: Label[];
  issues: (Issue | Pull)[];
  /** Oldest first. */
  events: IssueEvent[];
  attachments?: Map<string, { user: User; bytes: Uint8Array<ArrayBuffer> }>;
}

/** An issue with its repository, since a relation can cross repositories. */
export interface IssueInRepo {
  repo: Repo;
  issue: Issue;
}

/** Each list is oldest first. */
interface Relations {
  /** An older Enterprise Server has neither kind. */
  offered: boolean;
  subIssues: { parent: IssueInRepo; child: IssueInRepo }[];
  dependencies: { blocked: IssueInRepo; blocker: IssueInRepo }[];
}

/** What GitHub remembers between the steps that a browser takes. */
export interface BrowserFlows {
  sessions: ExpiringCodes<User>;
  /** Posted, and waiting for a person. Without an organisation, the App is that person's. */
  manifests: ExpiringCodes<{ manifest: Manifest; state?: string; organization?: User }>;
  /** Confirmed by a person, and waiting to be exchanged for the App's secrets. */
  registrations: ExpiringCodes<{ manifest: Manifest; name: string; owner: User }>;
  authorizations: ExpiringCodes<{ user: User; redirectUri: string; challenge?: string }>;
  refreshTokens: ExpiringCodes<User>;
}

export interface GitHubState {
  url: string;
  directory: string;
  /** The App that receives the webhooks. */
  app: App;
  /** While this is false, nobody can act as that App. */
  registered: boolean;
  publicKey: KeyObject;
  privateKey: string;
  /** Whether a manifest's webhook address must be a public one, as on github.com. */
  strictHookUrl: boolean;
  flows: BrowserFlows;
  /** The accounts on which the App is installed, with no webhook, when they create a repository. */
  installsWithFirstRepo: Set<User>;
  /** Whether an installation gets a webhook for a repository that is created later. */
  announcesNewRepos: boolean;
  users: User[];
  installations: Installation[];
  tokens: Map<string, Caller>;
  repos: Repo[];
  relations: Relations;
  nextId(): number;
  webhooks: WebhookSender;
}

/** GitHub's times have whole seconds, so two events often have the same time. */
export const timestamp = (time = Date.now()) => new Date(time).toISOString().replace(/\.\d+Z$/, "Z");

export const sameName = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();
export const fullName = (repo: Repo) => `${repo.owner.login}/${repo.name}`;
export const isPull = (issue: Issue): issue is Pull => "pullId" in issue;
export const listPulls = (repo: Repo) => repo.issues.filter(isPull);
export const listOpenPulls = (repo: Repo) => listPulls(repo).filter((pull) => !pull.closed);

export const getPermissions = ({ accepted, app, account }: Installation) =>
  getPermissionsOn(account, accepted ?? app.permissions);

export const findQueueEntry = (repo: Repo, pull: Issue) => repo.queue.find((entry) => entry.pull === pull);

export const findUser = (github: GitHubState, login: string) =>
  github.users.find((user) => !user.deleted && sameName(user.login, login));

export function findRepo(github: GitHubState, name: string) {
  return (
    github.repos.find((repo) => sameName(fullName(repo), name)) ??
    github.repos.find((repo) => repo.formerNames.some((former) => sameName(former, name)))
  );
}

export function newPost(github: GitHubState, user: User): Post {
  return { id: github.nextId(), user, createdAt: timestamp(), updatedAt: timestamp(), reactions: [] };
}
