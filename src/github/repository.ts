import type { Octokit } from "@octokit/rest";
import type { ConfigFile } from "../config/read/repository-file.ts";

export interface Sibling {
  id: number;
  token: string;
}

/** One repository, with a token that reaches no other. */
export interface Repository {
  id: number;
  octokit: Octokit;
  /** The parameters that name the repository in a request. */
  at: { owner: string; repo: string };
  cloneUrl: string;
  app: { id: number; login: string };
  token(this: void): Promise<string>;
  dropToken(this: void): void;
  /** A token that only reads another repository of the installation. A public repository gets none, since its logs are public. */
  sibling(this: void, fullName: string): Promise<Sibling | undefined>;
  /** As it was up to a minute ago, or with `now`, as GitHub says. */
  defaultBranch(options?: { now: true }): Promise<string>;
  /** The config files of its owner's `.github` repository. */
  fetchFallbackConfig(): Promise<ConfigFile[]>;
}

export const getFullName = ({ at }: Repository) => `${at.owner}/${at.repo}`;

/** GitHub ignores the case of names. */
export const hasFullName = (repository: Repository, name: string) =>
  name.toLowerCase() === getFullName(repository).toLowerCase();
