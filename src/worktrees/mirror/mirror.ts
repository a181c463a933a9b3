import { mkdir, readdir, rm } from "node:fs/promises";
import { basename, join, posix } from "node:path";
import { decodeText } from "../../config/read/encoding.ts";
import type { Author, InspectRequest, Mirror, Plumbing, Remote, TreeEntry, Work } from "../contract.ts";
import { authorEnvironment, Git, INIT_ARGS, isObjectId, objectId, splitRecords } from "../git/git.ts";
import { KeyedMutex } from "../git/keyed-mutex.ts";
import { parsePush, requireRemote, runRemote, toRemoteError } from "../git/network.ts";
import { decodePath, encodePath, FOLDER, LINK } from "../git/paths.ts";
import { listRefs } from "../git/remote-refs.ts";
import { installFilter } from "../lfs/filter.ts";
import { LfsStore } from "../lfs/store.ts";
import { uploadNewContent } from "../lfs/upload.ts";
import { touch } from "../scratch.ts";
import { importBundle, packWork } from "./bundle.ts";
import { listChanges, readPatch } from "./changes.ts";
import { openPlumbing } from "./plumbing.ts";
import { FETCH, fetchedRef, RefFetcher } from "./ref-fetcher.ts";
import { Trees } from "./trees.ts";
import { inspectUnpushed } from "./unpushed.ts";

const MAX_PACKS = 50;
/** Git need not be asked whether it allows such a name. */
const PLAIN_REF = /^refs(\/[\w-]+){2,}$/;
const HEADS = "refs/heads/";

const toBaseKey = (one: string, other: string) => `merge base ${one} ${other}`;

export async function openMirror(directory: string, env?: Record<string, string>): Promise<BareMirror> {
  await mkdir(directory, { recursive: true });
  // This process owns the mirror and has not used it yet, so any lock or partial pack was left by a dead process.
  for (const path of await readdir(directory, { recursive: true })) {
    if (/\.(lock|keep)$|^tmp_/.test(basename(path))) await rm(join(directory, path), { force: true });
  }
  const git = new Git(directory, env);
  await git.run([...INIT_ARGS, "--bare"]);
  await installFilter(directory);
  return new BareMirror(git);
}

/** It never loses objects, since jobs use commits that no ref reaches. After pruning, a new instance is opened. */
export class BareMirror implements Mirror {
  readonly #locks = new KeyedMutex();
  readonly #fetcher: RefFetcher;
  readonly #trees: Trees;
  readonly #threadRefs = new Map<string, Work>();
  readonly #waitingFetches = new Map<string, Promise<string | undefined>>();
  readonly plumbing: Plumbing;
  readonly lfs: LfsStore;

  constructor(readonly git: Git) {
    this.#trees = new Trees(git);
    this.plumbing = openPlumbing(git, this.#trees);
    this.lfs = new LfsStore(git);
    this.#fetcher = new RefFetcher(git);
  }

  /** Callers share a fetch only until it starts: a running fetch may miss a push that they know of. */
  fetch(remote: Remote, ref: string): Promise<string | undefined> {
    const fetch =
      this.#waitingFetches.get(ref) ??
      this.#locks.run(ref, async () => {
        this.#waitingFetches.delete(ref);
        if (ref !== "HEAD" && !(await this.#isRef(ref))) return undefined;
        const commit = await this.#fetcher.fetch(remote, ref);
        // Pruning reads this mtime, and git writes nothing for a ref that has not moved.
        if (commit) await touch(join(this.git.directory, fetchedRef(ref)));
        return commit;
      });
    this.#waitingFetches.set(ref, fetch);
    return fetch;
  }

  async fetchCommit(remote: Remote, sha: string): Promise<boolean> {
    if (!isObjectId(sha)) return false;
    return this.#locks.run(sha, async () => {
      if (await this.has(sha)) return true;
      const reply = await runRemote(this.git.directory, remote, [...FETCH, `+${sha}:${fetchedRef(sha)}`]);
      if (reply.ok) return this.has(sha);
      if (/not our ref|unadvertised object|couldn't find remote ref/.test(reply.stderr)) return false;
      throw toRemoteError(`fetch ${sha}`, reply);
    });
  }

  fetchTags(remote: Remote): Promise<Map<string, string>> {
    return this.#locks.run(":tags", () => this.#fetcher.tags(remote));
  }

  async listBranches(remote: Remote): Promise<Map<string, string>> {
    const refs = await listRefs(remote, HEADS);
    if (refs) return new Map([...refs].map(([ref, commit]) => [ref.slice(HEADS.length), commit]));
    const args = ["ls-remote", "--heads", "origin"];
    const listed = await requireRemote(this.git.directory, remote, args, "list the branches");
    return new Map(
      splitRecords(listed, "\n").map((line) => [line.slice(41 + HEADS.length), line.slice(0, 40)]),
    );
  }

  async push(remote: Remote, commit: string, branch: string, { create }: { create: boolean }) {
    const ref = await this.branchRef(branch);
    const refused = await uploadNewContent(this, remote, commit);
    if (refused) return refused;
    // An empty lease succeeds only if the branch does not exist, so it never overwrites.
    const lease = create ? [`--force-with-lease=${ref}:`] : [];
    const args = ["push", "--porcelain", ...lease, "origin", `${objectId(commit)}:${ref}`];
    const result = parsePush(branch, await runRemote(this.git.directory, remote, args));
    if (result.kind === "pushed") this.#fetcher.lastSeen.set(ref, { commit, hasLocalRef: false });
    return result;
  }

  async branchRef(branch: string): Promise<string> {
    const ref = HEADS + branch;
    if (!(await this.#isRef(ref))) throw new Error(`Git allows no branch named ${JSON.stringify(branch)}.`);
    return ref;
  }

  async #isRef(ref: string): Promise<boolean> {
    if (PLAIN_REF.test(ref)) return true;
    return ref.startsWith("refs/") && !ref.includes("\0") && this.git.succeeds(["check-ref-format", ref]);
  }

  async has(commit: string): Promise<boolean> {
    if (!isObjectId(commit)) return false;
    if (this.git.cache.has(`has ${commit}`)) return true;
    const [id, tree] = await this.git.findIds([`${commit}^{commit}`, `${commit}^{tree}`]);
    if (!id) return false;
    this.git.cache.set(`has ${commit}`, id);
    this.git.cache.set(`tree ${commit}`, tree);
    return true;
  }

  tree(commit: string): Promise<string> {
    return this.#trees.resolve(commit);
  }

  async read(commit: string, path: string): Promise<string | undefined> {
    const entry = await this.#trees.find(commit, encodePath(path));
    if (entry?.mode.startsWith("100")) return decodeText(await this.plumbing.readBlob(entry.id));
    if (entry?.mode !== LINK || path.includes("\0")) return undefined;
    const args = ["cat-file", "--batch", "--follow-symlinks", "-z"];
    const output = await this.git.cached(args, {
      input: `${await this.tree(commit)}:${posix.normalize(path)}\0`,
    });
    const header = /^[0-9a-f]{40} blob \d+\n/.exec(output.toString("latin1", 0, 100))?.[0];
    return header === undefined ? undefined : decodeText(output.subarray(header.length, -1));
  }

  topEntries(tree: string): Promise<TreeEntry[]> {
    return this.#trees.listTop(tree);
  }

  async isAncestor(ancestor: string, commit: string): Promise<boolean> {
    if (ancestor === commit && (await this.has(commit))) return true;
    const args = ["merge-base", "--is-ancestor", objectId(ancestor), objectId(commit)];
    const compute = async () => String(await this.git.succeeds(args));
    return (await this.git.cachedAs(args.join(" "), compute)) === "true";
  }

  async mergeBase(one: string, other: string): Promise<string | undefined> {
    const read = () => this.git.line(["merge-base", objectId(one), objectId(other)], { okCodes: [1] });
    return (await this.git.cachedAs(toBaseKey(one, other), read)) || undefined;
  }

  changes(from: string, to: string) {
    return listChanges(this.git, from, to);
  }

  async list(commit: string, folders: string[]) {
    const paths = [];
    for (const folder of folders) {
      const found = await this.#trees.find(commit, encodePath(folder));
      const entries = found?.mode === FOLDER ? await this.topEntries(found.id) : [];
      for (const { path } of entries) paths.push(posix.join(folder, decodePath(path)));
    }
    return paths;
  }

  async messages(commit: string, count: number) {
    const args = ["log", "-z", "--no-merges", `-${count}`, "--format=%B", objectId(commit)];
    return this.git.cachedRecords(args);
  }

  inspectUnpushed(request: InspectRequest) {
    return inspectUnpushed(this, request);
  }

  /** The texts are sent on standard input, since anyone can read a command line. */
  async findText(commit: string, texts: string[]) {
    const args = ["grep", "-l", "-z", "-F", "-f", "-", objectId(commit)];
    const { output } = await this.git.run(args, { input: `${texts.join("\n")}\n`, okCodes: [1] });
    return splitRecords(output.toString()).map((record) => record.slice(`${commit}:`.length));
  }

  diff(from: string, to: string, paths: string[] = []) {
    return readPatch(this.git, from, to, paths);
  }

  async log(from: string, to: string) {
    const range = `${objectId(from)}..${objectId(to)}`;
    const format = "--format=%H%n%an%n%ae%n%s";
    const output = await this.git.text(["log", "-z", "--reverse", "--topo-order", format, range]);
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

  async commit(files: string, parents: string[], message: string, author: Author, time?: number) {
    const date = `@${time} +0000`;
    const { signer, finish = (text) => text } = author;
    const signed = signer
      ? ["-c", "gpg.format=ssh", "commit-tree", `--gpg-sign=${signer.key}`]
      : ["commit-tree"];
    const args = [
      ...signed,
      ...parents.flatMap((parent) => ["-p", objectId(parent)]),
      `${objectId(files)}^{tree}`,
    ];
    const options = {
      input: `${finish(message.replaceAll("\0", "").trimEnd())}\n`,
      env: {
        ...authorEnvironment(author),
        ...(signer && { GIT_COMMITTER_NAME: signer.name, GIT_COMMITTER_EMAIL: signer.email }),
        ...(time !== undefined && { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date }),
      },
    };
    const output =
      time === undefined ? await this.git.text(args, options) : await this.git.cached(args, options);
    const commit = output.toString().trimEnd();
    this.git.cache.set(`has ${commit}`, commit);
    this.git.cache.set(`tree ${commit}`, this.git.cache.get(`tree ${files}`));
    for (const parent of parents)
      for (const key of [toBaseKey(parent, commit), toBaseKey(commit, parent)])
        this.git.cache.set(key, this.git.cache.get(`has ${parent}`));
    return commit;
  }

  pack(work: Work, base: string, known?: string[]) {
    return packWork(this, work, base, known);
  }

  unpack(bundle: Buffer) {
    return importBundle(this, bundle);
  }

  async setThreadRefs(thread: string, work: Work): Promise<void> {
    const current = this.#threadRefs.get(thread);
    if (current?.head === work.head && current.files === work.files) return;
    const ref = `refs/coppice/threads/${thread}`;
    this.#threadRefs.delete(thread);
    await this.#updateRefs([
      `update ${ref}.head ${objectId(work.head)}`,
      `update ${ref}.files ${objectId(work.files)}`,
    ]);
    this.#threadRefs.set(thread, { ...work });
  }

  async deleteThreadRefs(thread: string, branch: string | undefined): Promise<void> {
    const ref = `refs/coppice/threads/${thread}`;
    const own = [`delete ${ref}.head`, `delete ${ref}.files`];
    this.#threadRefs.delete(thread);
    if (branch === undefined) return this.#updateRefs(own);
    const fetched = HEADS + branch;
    await this.#locks.run(fetched, () => {
      this.#fetcher.lastSeen.delete(fetched);
      return this.#updateRefs([...own, `delete ${fetchedRef(fetched)}`]);
    });
  }

  /** One at a time, because every deletion locks the `packed-refs` file. */
  async #updateRefs(commands: string[]): Promise<void> {
    await this.#locks.run(":refs", () => this.git.run(["update-ref", "--stdin"], { input: commands }));
  }

  /** Joins small packs. A geometric repack keeps every object, reachable or not. */
  async compact(): Promise<void> {
    await this.#locks.run(":packs", async () => {
      const files = await readdir(join(this.git.directory, "objects", "pack"));
      if (files.filter((name) => name.endsWith(".pack")).length <= MAX_PACKS) return;
      await this.git.run(["repack", "-d", "-q", "-n", "--geometric=2", "--no-write-bitmap-index"]);
    });
  }
}
