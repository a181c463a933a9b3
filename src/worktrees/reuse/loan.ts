import { copyFile, rename } from "node:fs/promises";
import { join } from "node:path";
import { CheckoutDirs, type RepoResources } from "../checkout/dirs.ts";
import { FIRST_INDEX } from "../checkout/first-index.ts";
import type { SpareSource } from "../contract.ts";
import { copyAgain } from "../setup/setup.ts";
import { makeSpare, type Spare } from "../setup/spare.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";
import { listFiles, moveUnchangedFiles } from "./unchanged-files.ts";

/** The index of the commit that the loan was made from. Each use replaces the first index. */
const OWN_INDEX = "own-index";

/** Lost files are written again for each use. With more than this share of them, a new loan soon pays off. */
const MAX_LOST = 0.25;

/** A spare that one check has at a time. It has only files that were written for its own commit and by `setup`. */
export interface Loan extends Spare {
  repo: number;
  /** The entry of the setup cache that it has a copy of. */
  entry?: { key: string; id: string };
  /** How long it took to write, in milliseconds. */
  cost: number;
  /** How many files of its commit it no longer has. */
  lostFiles: number;
  /** Some of `setup`'s files were lost once. They are not listed any more, so each reset copies them again. */
  hasLostSetup: boolean;
}

export async function makeLoan(
  resources: RepoResources,
  source: SpareSource,
  entry: Loan["entry"],
  signal: AbortSignal,
): Promise<Loan | undefined> {
  const start = performance.now();
  const spare = await makeSpare(resources, source, signal, async (dirs) => {
    await copyFile(join(dirs.folder, FIRST_INDEX), join(dirs.folder, OWN_INDEX));
    await listFiles(dirs);
  });
  const cost = performance.now() - start;
  return spare && { ...spare, repo: resources.repo, entry, cost, lostFiles: 0, hasLostSetup: false };
}

/** Puts what is unchanged of a loan in a new folder, and erases the used one. Undefined if too little is left. */
export async function resetLoan(resources: RepoResources, loan: Loan): Promise<Loan | undefined> {
  const { scratch, mirror } = resources;
  const folder = await scratch.make();
  const used = new CheckoutDirs(resources, join(folder, "used"));
  let reset: Loan | undefined;
  try {
    await scratch.handOver(loan.folder, used.folder);
    const lost = new Set(await moveUnchangedFiles(used, folder));
    for (const path of ["work/.git", "home"]) lost.delete(path);
    const tracked = (await mirror.plumbing.entries(loan.commit)).filter(({ path }) =>
      lost.has(`work/${path}`),
    );
    const lostFiles = loan.lostFiles + tracked.length;
    if (lostFiles > MAX_LOST * (await summarizeTree(mirror, loan.commit)).files) return undefined;

    await rename(join(used.folder, OWN_INDEX), join(folder, OWN_INDEX));
    await copyFile(join(folder, OWN_INDEX), join(folder, FIRST_INDEX));
    const hasLostSetup = loan.hasLostSetup || lost.size > tracked.length;
    if (loan.entry)
      await copyAgain(new CheckoutDirs(resources, folder), loan.entry.key, { files: hasLostSetup });
    await scratch.discard(used.folder);
    return (reset = { ...loan, folder, lostFiles, hasLostSetup });
  } finally {
    if (!reset) await scratch.release(folder);
  }
}
