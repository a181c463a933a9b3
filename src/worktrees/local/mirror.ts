import { createReadStream } from "node:fs";
import { appendFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Remote } from "../contract.ts";
import { quoteConfig } from "../git/config-file.ts";
import { Git, INIT_ARGS, joinRecords, objectId, toRange } from "../git/git.ts";
import { requireRemote } from "../git/network.ts";
import { filterCommand } from "../lfs/filter.ts";
import { BareMirror, openMirror } from "../mirror/mirror.ts";
import { FETCH } from "../mirror/ref-fetcher.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";
import { readIfExists, type Scratch } from "../scratch.ts";
import type { LocalRepository } from "./repository.ts";

/** Git's own threshold between loose objects and a pack. */
const MAX_LOOSE_OBJECTS = 100;

/** What a repository needs in order to read another's commits. */
interface Borrowed {
  objects: string[];
  shallow: string;
  refs: string[];
}

async function writeBorrowed(directory: string, { objects, shallow, refs }: Borrowed): Promise<void> {
  await writeFile(join(directory, "objects/info/alternates"), joinRecords(objects, "\n"));
  await writeFile(join(directory, "packed-refs"), joinRecords(refs, "\n"));
  if (shallow) await writeFile(join(directory, "shallow"), shallow);
}

/** Skips fsync, which would take most of a comparison's time. The files are deleted when the process ends anyway. */
const NO_FSYNC = { GIT_CONFIG_PARAMETERS: "'core.fsync=none' 'core.looseCompression=0'" };

export async function openLocalMirror(scratch: Scratch, source?: LocalRepository): Promise<LocalMirror> {
  const mirror = await openMirror(await scratch.make(), NO_FSYNC);
  const borrowed = {
    objects: (await source?.objectFolders()) ?? [],
    shallow: (await source?.shallow()) ?? "",
    refs: (await source?.refs()) ?? [],
  };
  await writeBorrowed(mirror.git.directory, { ...borrowed, refs: [] });
  return new LocalMirror(mirror, borrowed, source);
}

/** A scratch mirror that borrows the objects of the user's repository, and has none of its refs, config or hooks. */
export class LocalMirror {
  constructor(
    readonly mirror: BareMirror,
    private readonly borrowed: Borrowed,
    readonly source?: LocalRepository,
  ) {}

  get objectFolders(): string[] {
    return [join(this.mirror.git.directory, "objects"), ...this.borrowed.objects];
  }

  async shallow(): Promise<string> {
    return (await readIfExists(join(this.mirror.git.directory, "shallow"))) ?? "";
  }

  /** Fetches commits with their whole history, even if the user's repository is shallow. */
  async fetch(remote: Remote, commits: string[]): Promise<void> {
    const deepen = (await this.shallow()) ? ["--unshallow"] : [];
    const refs = [...new Set(commits)].map((commit) => `+${objectId(commit)}:refs/coppice/fetched/${commit}`);
    const { git } = this.mirror;
    await requireRemote(git.directory, remote, [...FETCH, ...deepen, ...refs], "fetch the commits");
    // Commits at the boundary of a shallow history have parents now.
    git.cache.clear();
  }

  /**
   * Makes `folder` a separate repository at a commit, with the user's branches and tags, as a check expects. Returns the
   * folders of the objects that it borrows.
   */
  async checkOut(
    commit: string,
    folder: string,
    modules: { name: string; url: string }[] = [],
  ): Promise<string[]> {
    const git = new Git(join(folder, ".git"), { GIT_WORK_TREE: folder });
    await mkdir(join(git.directory, "hooks"), { recursive: true });
    await git.run(["-C", folder, ...INIT_ARGS]);
    const shallow = await this.shallow();
    await writeBorrowed(git.directory, { refs: this.borrowed.refs, objects: this.objectFolders, shallow });
    const sections = modules.map(
      ({ name, url }) => `[submodule ${quoteConfig(name)}]\n\tactive = true\n\turl = ${quoteConfig(url)}`,
    );
    if ((await summarizeTree(this.mirror, commit)).lfs) {
      const command = filterCommand(join(this.mirror.git.directory, "objects"));
      sections.push(`[filter "lfs"]\n\trequired = true\n\tprocess = ${quoteConfig(command)}`);
    }
    await appendFile(join(git.directory, "config"), joinRecords(sections, "\n"));
    await git.run(["-C", folder, "checkout", "--quiet", "--detach", objectId(commit)]);
    return this.objectFolders;
  }

  /** Copies a commit's missing objects to the user's repository, which has the `known` commits. False if that fails. */
  async copyToSource(commit: string, known: string[]): Promise<boolean> {
    if (!this.source) return false;
    const { git } = this.mirror;
    const input = toRange([commit], known);
    const name = await git.line(["pack-objects", "--revs", "--local", "--quiet", "export"], { input });
    const pack = join(git.directory, `export-${name}`);
    // The last entry of an index's fan-out table counts its objects.
    const count = (await readFile(`${pack}.idx`)).readUInt32BE(8 + 255 * 4);
    const command = count <= MAX_LOOSE_OBJECTS ? ["unpack-objects", "-q"] : ["index-pack", "--stdin"];
    return (await this.source.run(command, createReadStream(`${pack}.pack`))).ok;
  }
}
