import { mkdir, readdir, rm, utimes } from "node:fs/promises";
import { basename, join, posix } from "node:path";
import { decodeText } from "../../config/read/encoding.ts";
import { importBundle, packWork } from "./bundle.ts";
import { listChanges, readPatch } from "./changes.ts";
import type { Author, InspectRequest, Mirror, Plumbing, Remote, Work } from "../contract.ts";
import { FETCH, fetchedRef, RefFetcher } from "./ref-fetcher.ts";
import { Git, authorEnvironment, isObjectId, objectId, splitRecords } from "../git/git.ts";
import { installFilter } from "../lfs/filter.ts";
import { uploadNewContent } from "../lfs/new-content.ts";
import { LfsStore } from "../lfs/store.ts";
import { runRemote, toRemoteError, parsePush } from "../git/network.ts";
import { openPlumbing } from "./plumbing.ts";
import { finishPruning } from "./prune.ts";
import { listRefs } from "../git/remote-refs.ts";
import { ifMissing } from "../scratch.ts";
import { KeyedMutex } from "../git/keyed-mutex.ts";
import { containsText, inspectUnpushed } from "./unpushed.ts";

const MAX_PACKS = 50;
/** Git need not be asked whether it allows such a name. */
const PLAIN_REF = /^refs(\/[\w-]+){2,}$/;
const HEADS = "refs/heads/";

export async function openMirror(directory: string): Promise<BareMirror> {
  await mkdir(directory, { recursive: true });
  // This process owns the mirror and has not used it yet, so any lock or half-written pack is a dead one's.
  for (const path of await readdir(directory, { recursive: true })) {
    if (/\.(lock|keep)$|^tmp_/.test(basename(path))) await rm(join(directory, path), { force: true });
  }
  const git = new Git(directory);
  await git.run(["init", "--bare", "--template=", "--initial-branch=unused"], {
    env: { GIT_DEFAULT_REF_FORMAT: "files" },
  });
  await installFilter(directory);
  const mirror = new BareMirror(git);
  await finishPruning(mirror);
  return mirror;
}

/** It only ever gains objects, since jobs use commits that no ref holds. A mirror that is pruned is opened anew. */
export class BareMirror implements Mirror {
  readonly #turns = new KeyedMutex();
  readonly #fetches: RefFetcher;
  /** What the private refs of each thread point at. */
  readonly #kept = new Map<string, Work>();
  readonly #waitingFetches = new Map<string, Promise<string | undefined>>();
  readonly plumbing: Plumbing;
  readonly lfs: LfsStore;

  constructor(readonly git: Git) {
    this.plumbing = openPlumbing(git);
    this.lfs = new LfsStore(git);
    this.#fetches = new RefFetcher(git);
  }

  /** Callers share a fetch only until it starts: one that is under way may miss a push that they know of. */
  fetch(remote: Remote, ref: string): Promise<string | undefined> {
    const fetch =
      this.#waitingFetches.get(ref) ??
      this.#turns.run(ref, async () => {
        this.#waitingFetches.delete(ref);
        if (ref !== "HEAD" && !(await this.#isRef(ref))) return undefined;
        const commit = await this.#fetches.fetch(remote, ref);
        // Pruning goes by this time, and git writes nothing for a ref that has not moved.
        if (commit)
          await utimes(join(this.git.directory, fetchedRef(ref)), new Date(), new Date()).catch(ifMissing);
        return commit;
      });
    this.#waitingFetches.set(ref, fetch);
    return fetch;
  }

  async fetchCommit(remote: Remote, sha: string): Promise<boolean> {
    if (!isObjectId(sha)) return false;
    return this.#turns.run(sha, async () => {
      if (await this.has(sha)) return true;
      const reply = await runRemote(this.git.directory, remote, [...FETCH, `+${sha}:${fetchedRef(sha)}`]);
      if (reply.ok) return this.has(sha);
      if (/not our ref|unadvertised object|couldn't find remote ref/.test(reply.stderr)) return false;
      throw toRemoteError(`fetch ${sha}`, reply);
    });
  }

  fetchTags(remote: Remote): Promise<Map<string, string>> {
    return this.#turns.run(":tags", () => this.#fetches.tags(remote));
  }

  async listBranches(remote: Remote): Promise<Map<string, string>> {
    const refs = await listRefs(remote, HEADS);
    if (refs) return new Map([...refs].map(([ref, commit]) => [ref.slice(HEADS.length), commit]));
    const reply = await runRemote(this.git.directory, remote, ["ls-remote", "--heads", "origin"]);
    if (!reply.ok) throw toRemoteError("list the branches", reply);
    return new Map(
      splitRecords(reply.stdout, "\n").map((line) => [line.slice(41 + HEADS.length), line.slice(0, 40)]),
    );
  }

  async push(remote: Remote, commit: string, branch: string, { create }: { create: boolean }) {
    const ref = await this.branchRef(branch);
    const refused = await uploadNewContent(this, remote, commit);
    if (refused) return refused;
    // A lease on nothing holds only while the branch does not exist, so it never overwrites.
    const lease = create ? [`--force-with-lease=${ref}:`] : [];
    const args = ["push", "--porcelain", ...lease, "origin", `${objectId(commit)}:${ref}`];
    const result = parsePush(branch, await runRemote(this.git.directory, remote, args));
    if (result.kind === "pushed") this.#fetches.remember(ref, { commit, hasLocalRef: false });
    return result;
  }

  async branchRef(branch: string): Promise<string> {
    const ref = `refs/heads/${branch}`;
    if (!(await this.#isRef(ref))) throw new Error(`Git allows no branch named ${JSON.stringify(branch)}.`);
    return ref;
  }

  async #isRef(ref: string): Promise<boolean> {
    if (PLAIN_REF.test(ref)) return true;
    return ref.startsWith("refs/") && !ref.includes("\0") && this.git.succeeds(["check-ref-format", ref]);
  }

  async has(commit: string): Promise<boolean> {
    const ask = () =>
      this.git.line(["rev-parse", "--quiet", "--verify", `${commit}^{commit}`], { okCodes: [1] });
    return (
      isObjectId(commit) &&
      (await this.git.cache.getOrRun(`has ${commit}`, async () => (await ask()) || undefined)) !== undefined
    );
  }

  async tree(commit: string): Promise<string> {
    const ask = () => this.git.line(["rev-parse", "--verify", `${objectId(commit)}^{tree}`]);
    return this.git.cache.getOrRun(`tree ${commit}`, ask);
  }

  async read(commit: string, path: string): Promise<string | undefined> {
    const inside = posix.normalize(path);
    if (/^\.\.?\/|\0/.test(inside)) return undefined;
    const name = `${await this.tree(commit)}:${inside}`;
    const args = ["cat-file", "--batch", "--follow-symlinks", "-z"];
    const output = await this.git.cached(args, { input: `${name}\0` });
    const header = /^[0-9a-f]{40} blob \d+\n/.exec(output.toString("latin1", 0, 100))?.[0];
    return header === undefined ? undefined : decodeText(output.subarray(header.length, -1));
  }

  async isAncestor(ancestor: string, commit: string): Promise<boolean> {
    if (ancestor === commit && (await this.has(commit))) return true;
    const args = ["merge-base", "--is-ancestor", objectId(ancestor), objectId(commit)];
    return (
      (await this.git.cache.getOrRun(args.join(" "), async () => String(await this.git.succeeds(args)))) ===
      "true"
    );
  }

  async mergeBase(one: string, other: string): Promise<string | undefined> {
    const args = ["merge-base", objectId(one), objectId(other)];
    return (
      (await this.git.cache.getOrRun(args.join(" "), () => this.git.line(args, { okCodes: [1] }))) ||
      undefined
    );
  }

  changes(from: string, to: string) {
    return listChanges(this.git, from, to);
  }

  async list(commit: string, folders: string[]) {
    const args = ["--literal-pathspecs", "ls-tree", "-z", "--name-only", objectId(commit), "--", ...folders];
    return splitRecords((await this.git.cached(args)).toString());
  }

  async messages(commit: string, count: number) {
    return splitRecords(
      await this.git.text(["log", "-z", "--no-merges", `-${count}`, "--format=%B", objectId(commit)]),
    );
  }

  inspectUnpushed(inspection: InspectRequest) {
    return inspectUnpushed(this, inspection);
  }

  containsText(commit: string, text: string) {
    return containsText(this.git, commit, text);
  }

  diff(from: string, to: string, paths: string[] = []) {
    return readPatch(this.git, from, to, paths);
  }

  async log(from: string, to: string) {
    const range = `${objectId(from)}..${objectId(to)}`;
    const output = await this.git.text([
      "log",
      "-z",
      "--reverse",
      "--topo-order",
      "--format=%H%n%an%n%ae%n%s",
      range,
    ]);
    return splitRecords(output).map((record) => {
      const [sha = "", name = "", email = "", subject = ""] = record.split("\n");
      return { sha, author: { name, email }, subject };
    });
  }

  async merge(ours: string, theirs: string, message: string, author: Author) {
    // This also throws for a missing commit, which `merge-tree` would report like a conflict.
    const base = await this.mergeBase(ours, theirs);
    if (base === theirs) return { commit: ours };
    if (base === ours) return { commit: theirs };
    const options = ["--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories"];
    const { code, output } = await this.git.run(["merge-tree", ...options, ours, theirs], { okCodes: [1] });
    const [tree = "", ...conflicts] = splitRecords(output.toString());
    return code === 0 ? { commit: await this.commit(tree, [ours, theirs], message, author) } : { conflicts };
  }

  async commit(filesOf: string, parents: string[], message: string, author: Author, time?: number) {
    const date = `@${time} +0000`;
    const options = parents.flatMap((parent) => ["-p", objectId(parent)]);
    const { signer, finish = (text) => text } = author;
    const signed = signer
      ? ["-c", "gpg.format=ssh", "commit-tree", `--gpg-sign=${signer.key}`]
      : ["commit-tree"];
    const args = [...signed, ...options, `${objectId(filesOf)}^{tree}`];
    const call = {
      input: `${finish(message.replaceAll("\0", "").trimEnd())}\n`,
      env: {
        ...authorEnvironment(author),
        ...(signer && { GIT_COMMITTER_NAME: signer.name, GIT_COMMITTER_EMAIL: signer.email }),
        ...(time !== undefined && { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date }),
      },
    };
    const output = time === undefined ? await this.git.text(args, call) : await this.git.cached(args, call);
    const commit = output.toString().trimEnd();
    this.git.cache.set(`has ${commit}`, commit);
    this.git.cache.set(`tree ${commit}`, this.git.cache.get(`tree ${filesOf}`));
    return commit;
  }

  pack(work: Work, base: string, known?: string[]) {
    return packWork(this, work, base, known);
  }

  unpack(bundle: Buffer) {
    return importBundle(this, bundle);
  }

  /** Points the thread's private refs at its work. */
  async setThreadRefs(thread: string, work: Work): Promise<void> {
    const kept = this.#kept.get(thread);
    if (kept?.head === work.head && kept.files === work.files) return;
    const ref = `refs/coppice/threads/${thread}`;
    this.#kept.delete(thread);
    await this.#updateRefs([
      `update ${ref}.head ${objectId(work.head)}`,
      `update ${ref}.files ${objectId(work.files)}`,
    ]);
    this.#kept.set(thread, { ...work });
  }

  async deleteThreadRefs(thread: string, branch: string | undefined): Promise<void> {
    const ref = `refs/coppice/threads/${thread}`;
    const own = [`delete ${ref}.head`, `delete ${ref}.files`];
    this.#kept.delete(thread);
    if (branch === undefined) return this.#updateRefs(own);
    const fetched = `${HEADS}${branch}`;
    await this.#turns.run(fetched, () => {
      this.#fetches.forget(fetched);
      return this.#updateRefs([...own, `delete ${fetchedRef(fetched)}`]);
    });
  }

  /** In turn, because every deletion locks the one file of packed refs. */
  async #updateRefs(commands: string[]): Promise<void> {
    const input = `${commands.join("\n")}\n`;
    await this.#turns.run(":refs", () => this.git.run(["update-ref", "--stdin"], { input }));
  }

  /** Joins small packs. A geometric repack keeps every object, reachable or not. */
  async compact(): Promise<void> {
    await this.#turns.run(":packs", async () => {
      const files = await readdir(join(this.git.directory, "objects", "pack"));
      if (files.filter((name) => name.endsWith(".pack")).length <= MAX_PACKS) return;
      await this.git.run(["repack", "-d", "-q", "-n", "--geometric=2", "--no-write-bitmap-index"]);
    });
  }
}
