import { ConfigError } from "../../text/errors.ts";
import { withAncestors } from "../git/ancestors.ts";
import type { Git } from "../git/git.ts";
import type { LocalMirror } from "./mirror.ts";
import type { Tip } from "./repository.ts";

function tooShallow(one: Tip, other: Tip): ConfigError {
  return new ConfigError(
    `This clone is shallow, and lacks the history that shows where \`${one.name}\` and \`${other.name}\` part. ` +
      "Run `git fetch --unshallow`, then try again.",
  );
}

/** Throws unless the merge bases that git finds here are the true ones. A wrong one would give a wrong verdict. */
export async function requireHistory(local: LocalMirror, base: Tip, branches: Tip[]): Promise<void> {
  const { mirror } = local;
  const shallow = await local.shallow();
  if (shallow) await requireSameBoundary(mirror.git, shallow, base, branches);
  const tips = branches.map(({ commit }) => commit);
  const history = await mirror.plumbing.history(base.commit, tips);
  for (const branch of branches) {
    if ([...withAncestors([branch.commit], history)].some((commit) => !history.has(commit))) continue;
    throw new ConfigError(
      `\`${branch.name}\` shares no history with \`${base.name}\`, so git would not merge it. ` +
        (branches.length > 1 ? "Leave it out." : "Name the branch that it started from as the base."),
    );
  }
}

/** History beyond a shallow clone's boundary cannot matter when every tip reaches the same boundary. */
async function requireSameBoundary(git: Git, shallow: string, base: Tip, branches: Tip[]): Promise<void> {
  const readBoundary = async ({ commit }: Tip) =>
    (await git.lines(["rev-list", "--max-parents=0", commit]))
      .filter((root) => shallow.includes(root))
      .sort();
  const boundary = await readBoundary(base);
  for (const branch of branches) {
    if ((await readBoundary(branch)).join() !== boundary.join()) throw tooShallow(base, branch);
  }
  if (boundary.length < 2) return;
  // Of two merge bases, one may be the other's ancestor by a path that was not fetched.
  for (const [index, branch] of branches.entries()) {
    for (const older of [base, ...branches.slice(0, index)]) {
      const bases = await git.lines(["merge-base", "--all", older.commit, branch.commit]);
      if (bases.length > 1) throw tooShallow(older, branch);
    }
  }
}

/** A partial clone fetches files when it needs them, which a mirror that only borrows from it cannot do. */
export async function requireFiles({ mirror: { git } }: LocalMirror, tips: Tip[]): Promise<void> {
  const commits = tips.map(({ commit }) => commit);
  const needed = new Set(commits);
  for (const [index, commit] of commits.entries()) {
    for (const older of commits.slice(0, index)) {
      for (const base of await git.lines(["merge-base", "--all", older, commit], { okCodes: [1] }))
        needed.add(base);
    }
  }
  const options = ["--quiet", "--objects", "--missing=print", "--no-walk"];
  const missing = await git.text(["rev-list", ...options, ...needed]);
  if (missing === "") return;
  throw new ConfigError(
    "This clone is partial, and lacks files of these branches. Run `git fetch --refetch --no-filter`, then try again.",
  );
}
