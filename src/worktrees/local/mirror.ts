import { createReadStream } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Remote } from "../contract.ts";
import { FETCH } from "../mirror/ref-fetcher.ts";
import { Git, objectId } from "../git/git.ts";
import type { LocalRepository } from "./repository.ts";
import { BareMirror, openMirror } from "../mirror/mirror.ts";
import { runRemote, toRemoteError } from "../git/network.ts";
import { ifMissing, type Scratch } from "../scratch.ts";

/** Git's own line between loose objects and a pack. */
const MAX_LOOSE_OBJECTS = 100;

/** What a repository needs in order to read another's commits. */
interface Borrowed {
  objects: string[];
  shallow: string;
  refs: string[];
}

async function writeBorrowed(directory: string, { objects, shallow, refs }: Borrowed): Promise<void> {
  await writeFile(join(directory, "objects/info/alternates"), objects.map((path) => `${path}\n`).join(""));
  await writeFile(join(directory, "packed-refs"), refs.map((line) => `${line}\n`).join(""));
  if (shallow) await writeFile(join(directory, "shallow"), shallow);
}

/** What it writes goes when the process ends, so waiting for the disk would only cost: most of a comparison's time. */
class ScratchGit extends Git {
  override run(...[args, call]: Parameters<Git["run"]>) {
    const GIT_CONFIG_PARAMETERS = "'core.fsync=none' 'core.looseCompression=0'";
    return super.run(args, { ...call, env: { ...call?.env, GIT_CONFIG_PARAMETERS } });
  }
}

export async function openLocalMirror(scratch: Scratch, lender?: LocalRepository): Promise<LocalMirror> {
  const { git } = await openMirror(await scratch.make());
  const mirror = new BareMirror(new ScratchGit(git.directory));
  const loan = {
    objects: (await lender?.objectFolders()) ?? [],
    shallow: (await lender?.shallow()) ?? "",
    refs: (await lender?.refs()) ?? [],
  };
  await writeBorrowed(mirror.git.directory, { ...loan, refs: [] });
  return new LocalMirror(mirror, loan, lender);
}

/** A scratch mirror that borrows the objects of a person's repository, and has none of its refs, config or hooks. */
export class LocalMirror {
  constructor(
    readonly mirror: BareMirror,
    private readonly loan: Borrowed,
    private readonly lender?: LocalRepository,
  ) {}

  /** All the folders that a checkout reads objects from. */
  get objectFolders(): string[] {
    return [join(this.mirror.git.directory, "objects"), ...this.loan.objects];
  }

  async shallow(): Promise<string> {
    return (await readFile(join(this.mirror.git.directory, "shallow"), "utf8").catch(ifMissing)) ?? "";
  }

  /** Fetches commits with their whole history, however shallow the lender is. */
  async fetch(remote: Remote, commits: string[]): Promise<void> {
    const deepen = (await this.shallow()) ? ["--unshallow"] : [];
    const refs = [...new Set(commits)].map((commit) => `+${objectId(commit)}:refs/coppice/fetched/${commit}`);
    const reply = await runRemote(this.mirror.git.directory, remote, [...FETCH, ...deepen, ...refs]);
    // Commits that were at the edge of a shallow history have parents now.
    this.mirror.git.cache.clear();
    if (!reply.ok) throw toRemoteError("fetch the commits", reply);
  }

  /** Makes `folder` a repository of its own, at a commit. It has the lender's branches and tags, as a check expects. */
  async checkOut(commit: string, folder: string): Promise<void> {
    const git = new Git(join(folder, ".git"));
    const call = { env: { GIT_WORK_TREE: folder } };
    await mkdir(join(git.directory, "hooks"), { recursive: true });
    await git.run(["-C", folder, "init", "--template=", "--initial-branch=unused"], call);
    await writeBorrowed(git.directory, {
      ...this.loan,
      objects: this.objectFolders,
      shallow: await this.shallow(),
    });
    await git.run(["-C", folder, "checkout", "--quiet", "--detach", objectId(commit)], call);
  }

  /** Adds what the lender lacks of a commit to its objects. `held` are commits that it has. False where it may not. */
  async copyToSource(commit: string, held: string[]): Promise<boolean> {
    if (!this.lender) return false;
    const { git } = this.mirror;
    const input = [objectId(commit), ...held.map((each) => `^${objectId(each)}`), ""].join("\n");
    const name = await git.line(["pack-objects", "--revs", "--local", "--quiet", "handed"], { input });
    const pack = join(git.directory, `handed-${name}`);
    // The last entry of an index's fan-out table counts its objects.
    const count = (await readFile(`${pack}.idx`)).readUInt32BE(8 + 255 * 4);
    const command = count <= MAX_LOOSE_OBJECTS ? ["unpack-objects", "-q"] : ["index-pack", "--stdin"];
    return (await this.lender.run(command, createReadStream(`${pack}.pack`))).ok;
  }
}
