import type { Octokit } from "@octokit/rest";
import type { ConfigFile } from "../config/read/repository-file.ts";

/** Runs a request of git or LFS. It is repeated if it was refused because its token is too new, or too old. */
type WithToken = <Reply>(send: (token: string) => Promise<Reply>) => Promise<Reply>;

export interface Sibling {
  id: number;
  withToken: WithToken;
}

/** A repository, with a token for it alone. */
export interface Repository {
  id: number;
  octokit: Octokit;
  /** The parameters that name the repository in a request. */
  repoParams: { owner: string; repo: string };
  cloneUrl: string;
  app: { id: number; login: string };
  token(this: void, use: "api" | "git"): Promise<string>;
  /** The next token is a new one, with the permissions that the installation has then. */
  dropToken(this: void): void;
  withGitToken: WithToken;
  /** A read-only token for another repository of the installation. A public repository gets none, because its logs could show the other's files. */
  sibling(this: void, fullName: string): Promise<Sibling | undefined>;
  /** What the installation may do now. The Action has no installation. */
  fetchPermissions?(this: void): Promise<Record<string, string | undefined>>;
  /** Cached for a minute, unless `now` is set. */
  defaultBranch(options?: { now: true }): Promise<string>;
  /** The config files of its owner's `.github` repository. */
  fetchFallbackConfig(): Promise<ConfigFile[]>;
}

export const getRemote = ({ cloneUrl, withGitToken }: Repository) => ({
  url: cloneUrl,
  withToken: withGitToken,
});

export const getFullName = ({ repoParams }: Repository) => `${repoParams.owner}/${repoParams.repo}`;

/** GitHub ignores the case of names. */
export const hasFullName = (repository: Repository, name: string) =>
  name.toLowerCase() === getFullName(repository).toLowerCase();
