import type { FileEdit, Mirror, TreeMerge } from "../../worktrees/contract.ts";
import { AUTHOR } from "../../worktrees/git/git.ts";
import { decodePath } from "../../worktrees/git/paths.ts";
import { zip } from "../batching.ts";
import type { Settlement, Settling } from "../contract.ts";
import { pathsInConflict } from "../paths.ts";
import { chooseMergeBase, settleFile, type Versions } from "./file.ts";
import { isChangelog, isLockfile } from "./kinds.ts";
import { pickChanged } from "./sides.ts";
import { moveSlidEntries } from "./slid-entries.ts";

export interface SettleRequest {
  merge: TreeMerge;
  /** The commits that were merged, ours first. */
  parents: [string, string];
  /** The side whose lines come first. */
  older: "ours" | "theirs";
  /** Paths that are resolved in another way. */
  skip?: string[];
}

/** What becomes of a merge. */
export interface Settled {
  request: SettleRequest;
  /** The tree that the edits are for. */
  tree: string;
  /** The files that are still in conflict. Undefined when the merge is now clean. */
  conflict?: string[];
  settled: Settlement[];
  /** The settled files, to be put in the merge's tree. Until `finish` is called, a lockfile is the older side's. */
  edits: FileEdit[];
  lockfiles: Candidate[];
}

/** A plain file that both sides have, and in which only the content conflicts. Its path is latin1. */
interface Candidate {
  path: string;
  mode: string;
  ancestor?: string;
  older: string;
  newer: string;
}

function listCandidates({ merge, older: first, skip = [] }: SettleRequest): Candidate[] {
  const isOfContent = (kind: string, path: string) =>
    kind === "contents" || (kind === "binary" && isLockfile(path));
  const others = merge.conflicts.flatMap(({ kind, paths }) =>
    paths.filter((path) => !isOfContent(kind, path)),
  );
  return merge.versions.flatMap((older) => {
    const { path } = older;
    if (older.side !== first || skip.includes(path)) return [];
    const versions = merge.versions.filter((version) => version.path === path);
    const ancestor = versions.find(({ side }) => side === "base");
    const newer = versions.find(({ side }) => side !== "base" && side !== first);
    if (!newer || others.includes(path) || !versions.every(({ mode }) => mode.startsWith("100"))) return [];
    const mode = pickChanged({ ancestor: ancestor?.mode, older: older.mode, newer: newer.mode });
    return mode ? [{ path, mode, ancestor: ancestor?.id, older: older.id, newer: newer.id }] : [];
  });
}

/** Settles the conflicts of many merges with a few git processes for all of them. */
export class Settler {
  /** `base` is the commit whose .gitattributes count. Without `settling`, every conflict stays. */
  constructor(
    private readonly mirror: Mirror,
    private readonly base: string,
    private readonly settling?: Settling,
  ) {}

  /** Runs no package manager: a lockfile that the locker knows counts as settled, if nothing else conflicts. */
  async settle(requests: SettleRequest[]): Promise<Settled[]> {
    const candidates = requests.map((request) => (this.settling ? listCandidates(request) : []));
    const texts = candidates.flat().filter(({ path }) => !this.#isLockfile(path));
    const [read, drivers] = await Promise.all([
      this.#read(texts),
      this.mirror.plumbing.mergeDrivers(this.base, [...new Set(texts.map(({ path }) => path))]),
    ]);
    const results = [];
    for (const [request, files] of zip(requests, candidates)) {
      const { merge, parents, skip = [] } = request;
      const result: Settled = { request, tree: merge.tree, settled: [], edits: [], lockfiles: [] };
      const left = new Set(
        merge.clean ? [] : pathsInConflict(merge, parents).filter((path) => !skip.includes(path)),
      );
      function add(how: Settlement["how"], edit: FileEdit) {
        result.settled.push({ path: decodePath(edit.path), how });
        result.edits.push(edit);
        left.delete(edit.path);
      }
      for (const file of files.filter(({ path }) => !this.#isLockfile(path))) {
        const { path, mode } = file;
        const settled = await settleFile(path, read(file), drivers.get(path));
        if (settled) add(settled.how, { path, mode, content: settled.content });
      }
      const lockfiles = files.filter(({ path }) => this.settling?.locker?.canLock(decodePath(path)));
      if (lockfiles.length === left.size) result.lockfiles = lockfiles;
      for (const { path, mode, older } of result.lockfiles) add("locked", { path, mode, id: older });
      if (!merge.clean && (left.size > 0 || result.settled.length === 0))
        result.conflict = [...left].map(decodePath);
      results.push(result);
    }
    return results;
  }

  /** The work that is too slow for each pair of a comparison, and that a tree needs before it is verified or pushed. */
  async finish(result: Settled): Promise<Settled> {
    const { merge, parents, older: first } = result.request;
    const [older, newer] = first === "ours" ? parents : [parents[1], parents[0]];
    const [edits, settled] = [[...result.edits], [...result.settled]];
    for (const path of this.settling ? merge.mergedByLines.filter(isChangelog) : []) {
      if (merge.versions.some((version) => version.path === path)) continue;
      const edit = await moveSlidEntries(this.mirror, path, { tree: merge.tree, older, newer });
      if (edit === undefined) continue;
      edits.push(edit);
      settled.push({ path: decodePath(path), how: "unreleased" });
    }
    return this.#lock({ ...result, edits, settled }, [older, newer]);
  }

  /** Makes the lockfiles again. If the locker declines, they are in conflict. */
  async #lock(result: Settled, parents: string[]): Promise<Settled> {
    const { lockfiles } = result;
    if (lockfiles.length === 0) return result;
    const read = await this.#read(lockfiles);
    const [tree = result.tree] = await this.mirror.plumbing.replaceFiles([result]);
    const locked = await this.settling?.locker?.lock({
      tree,
      commit: await this.mirror.commit(tree, parents, "Before locking", AUTHOR, 1),
      lockfiles: lockfiles.map((file) => {
        const { ancestor, ...sides } = read(file);
        return { path: decodePath(file.path), ancestor: ancestor && chooseMergeBase(ancestor, 1), ...sides };
      }),
    });
    const edits = lockfiles.flatMap(({ path, mode }) => {
      const content = locked?.get(decodePath(path));
      return content ? [{ path, mode, content }] : [];
    });
    const others = result.edits.filter((edit) => !lockfiles.some(({ path }) => path === edit.path));
    if (edits.length === lockfiles.length) return { ...result, edits: [...others, ...edits] };
    const settled = result.settled.filter(({ how }) => how !== "locked");
    return {
      ...result,
      settled,
      edits: others,
      lockfiles: [],
      conflict: lockfiles.map(({ path }) => decodePath(path)),
    };
  }

  #isLockfile(path: string): boolean {
    return isLockfile(path) || this.settling?.locker?.canLock(decodePath(path)) === true;
  }

  async #read(files: Candidate[]): Promise<(file: Candidate) => Versions> {
    const ids = files.flatMap(({ ancestor, older, newer }) => [ancestor ?? older, older, newer]);
    const blobs = await this.mirror.plumbing.readBlobs(ids);
    function get(id: string) {
      const blob = blobs.get(id);
      if (blob === undefined) throw new Error(`The mirror has no file ${id}.`);
      return blob;
    }
    return ({ ancestor, older, newer }) => ({
      ...(ancestor && { ancestor: get(ancestor) }),
      older: get(older),
      newer: get(newer),
    });
  }
}
