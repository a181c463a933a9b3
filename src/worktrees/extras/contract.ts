import type { Remote } from "../contract.ts";

export interface IncludedFile {
  path: string;
  content: Buffer;
  executable: boolean;
}

/** What the operator's folder has of the files that `.worktreeinclude` names. */
export interface Included {
  files: IncludedFile[];
  /** Names that no file answers to. */
  missing: string[];
  secrets: { path: string; value: string }[];
  refused?: "another-repository" | "too-large";
}

/** What a checkout knows of the remote's refs, by their short names. The mirror has their objects. */
export interface Refs {
  defaultBranch: string;
  /** The branch that the work is bound for. */
  base: string;
  branches: Map<string, string>;
  tags: Map<string, string>;
}

/** Where a checkout gets what its commit does not hold: refs, submodules, LFS content and included files. */
export interface Sources {
  /** The tip of the default branch, which alone says where things are fetched from. */
  trusted: string;
  remote: Remote;
  refs?: Refs;
  /** `network.allow` of server.yml. */
  allow: string[];
  /** A token that reads one other repository, named `owner/name`, if this one may see its files. */
  fetchSiblingToken(this: void, fullName: string): Promise<{ id: number; token: string } | undefined>;
  included: Pick<Included, "files" | "secrets">;
}

/** What a checkout should have, and has not. */
export interface MissingPart {
  kind: "submodule" | "lfs";
  path: string;
  /** A clause, in plain text. */
  why: string;
  /** Whether the default branch lacks it too, a change asks for it, or the default branch names no URL for it. */
  cause: "default-branch" | "change" | "undeclared";
  /** Whether another try may get it. */
  transient?: boolean;
}

export interface SubmoduleEdits {
  path: string;
  /** What the patch applies to. */
  commit: string;
  patch: string;
  whole: boolean;
}
