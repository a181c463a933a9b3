import { ConfigError } from "../../text/errors.ts";
import { formatList } from "../../text/words.ts";
import { splitRecords } from "../git/git.ts";
import type { LocalRepository } from "./repository.ts";

const USUAL_NAMES = ["main", "master", "trunk"];

export interface DefaultBranch {
  name: string;
  /** Its full refs, as far as the clone has them. */
  local?: string;
  remote?: string;
}

/** Asks no server, so it works offline. Gives nothing where it would have to guess between two branches. */
export async function findDefaultBranch(repository: LocalRepository): Promise<DefaultBranch | undefined> {
  const format = "--format=%(refname) %(symref)";
  const { stdout } = await repository.run(["for-each-ref", format, "refs/heads", "refs/remotes"]);
  const refs = new Map(
    splitRecords(stdout, "\n").map((line) => [line.split(" ")[0] ?? "", line.split(" ")[1]]),
  );
  const ifPresent = (ref: string) => (refs.has(ref) ? ref : undefined);
  const toBranch = (name: string, remote = "refs/remotes/origin/"): DefaultBranch => ({
    name,
    local: ifPresent(`refs/heads/${name}`),
    remote: ifPresent(remote + name),
  });
  const exists = ({ local, remote }: DefaultBranch) => Boolean(local ?? remote);

  const heads = [...refs].flatMap(([ref, target]) => {
    const remote = /^(refs\/remotes\/.+\/)HEAD$/.exec(ref)?.[1];
    return remote && target?.startsWith(remote) ? toBranch(target.slice(remote.length), remote) : [];
  });
  const stated = heads.find(({ remote }) => remote?.startsWith("refs/remotes/origin/")) ?? getOnly(heads);
  if (stated) return stated;

  const ask = async (...args: string[]) => (await repository.run(args)).stdout.trim();
  if ((await ask("rev-parse", "--is-bare-repository")) === "true") {
    const head = toBranch((await ask("symbolic-ref", "HEAD")).replace("refs/heads/", ""));
    if (exists(head)) return head;
  }
  const usual = [...new Set([...USUAL_NAMES, await ask("config", "init.defaultBranch")])];
  const all = [...refs.keys()].flatMap(
    (ref) => /^refs\/(?:heads|remotes\/origin)\/(.+)/.exec(ref)?.[1] ?? [],
  );
  const name = getOnly(usual.filter((one) => all.includes(one))) ?? getOnly([...new Set(all)]);
  return name === undefined ? undefined : toBranch(name);
}

const getOnly = <Item>(items: Item[]) => (items.length === 1 ? items[0] : undefined);

/**
 * The ref to take as the base of `revisions`. That is the remote's, unless the local branch is ahead of it, as after a
 * commit of the config. A local branch that holds one of the revisions is itself the change.
 */
export async function chooseBase(
  repository: LocalRepository,
  branch: DefaultBranch | undefined,
  revisions: string[],
): Promise<string> {
  const { local, remote } = branch ?? {};
  if (local && remote) {
    const isInLocal = async (revision: string) =>
      (await repository.run(["merge-base", "--is-ancestor", "--end-of-options", revision, local])).ok;
    for (const revision of revisions) if (await isInLocal(revision)) return remote;
    return (await isInLocal(remote)) ? local : remote;
  }
  const only = local ?? remote;
  if (only) return only;
  throw new ConfigError(
    `The default branch of ${repository.folder} cannot be told: there is no origin/HEAD, and not exactly one of ` +
      `${formatList(USUAL_NAMES)}. Name it, as in --base main.`,
  );
}
