/** One step's data folder for one server. */
export interface StepData {
  folder: string;
  /** No earlier step left data, so it is a copy of the template. */
  isNew: boolean;
  /** Call once the server is ready. Only then may later steps start from it. */
  keep(): void;
  discard(): Promise<unknown>;
  /** Call once the server has ended. Frees the space of the files that are as the earlier step left them. */
  shrink(): Promise<void>;
}

export interface StepDataRequest {
  name: string;
  /** Differs for each version and login. */
  dataId: string;
  template?: string;
  temporaryFiles?: string;
}

/** Runs in the sandbox, from its source text, so it cannot use anything else in this module. */
export async function openStepData(request: StepDataRequest, step: number): Promise<StepData> {
  const fs = process.getBuiltinModule("node:fs");
  const path = process.getBuiltinModule("node:path");
  const { promisify } = process.getBuiltinModule("node:util");
  const execFile = promisify(process.getBuiltinModule("node:child_process").execFile);
  const run = (program: string, ...args: string[]) =>
    execFile(program, args, { env: { PATH: process.env.PATH } });

  const root = path.join(process.env.HOME ?? "", ".coppice-services", request.name);
  const getFolder = (number: number) => path.join(root, String(number), "data");
  const getMark = (number: number) => path.join(root, String(number), request.dataId);
  fs.mkdirSync(root, { recursive: true });
  /** The folders lose their names at once, so that a kill cannot leave half of one looking whole. */
  function discard(entries: string[]): Promise<unknown> {
    if (entries.length === 0) return Promise.resolve();
    const trash = fs.mkdtempSync(path.join(root, "old-"));
    for (const entry of entries) fs.renameSync(path.join(root, entry), path.join(trash, entry));
    // What is left goes with the next launch.
    return run("rm", "-rf", trash).catch(() => {});
  }
  const entries = fs.readdirSync(root);
  // When a check runs again, what the later ones left stays, as their files do. Only `setup` starts all afresh.
  const kept = entries.filter(
    (entry) => step > 0 && Number(entry) !== step && fs.existsSync(getMark(Number(entry))),
  );
  const earlier = kept.filter((entry) => Number(entry) < step);
  const cleared = discard(entries.filter((entry) => !kept.includes(entry)));

  const folder = getFolder(step);
  const before = earlier.length > 0 ? getFolder(Math.max(...earlier.map(Number))) : undefined;
  const source = before ?? request.template;
  function removeTemporaryFiles(): void {
    if (!request.temporaryFiles) return;
    const pattern = new RegExp(request.temporaryFiles);
    for (const file of fs.readdirSync(folder, { recursive: true, encoding: "utf8" }))
      if (pattern.test(file)) fs.rmSync(path.join(folder, file));
  }
  fs.mkdirSync(path.join(root, String(step)));
  // Unlike Node's own copy, `cp` keeps the holes in a file.
  if (source) await run("cp", "-R", source, folder);
  else fs.mkdirSync(folder);
  removeTemporaryFiles();

  const [left, right] = [Buffer.alloc(65_536), Buffer.alloc(65_536)];
  function isSame(one: string, other: string): boolean {
    if (fs.lstatSync(one).size !== fs.lstatSync(other, { throwIfNoEntry: false })?.size) return false;
    const [first, second] = [fs.openSync(one, "r"), fs.openSync(other, "r")];
    try {
      for (;;) {
        const length = fs.readSync(first, left);
        if (left.compare(right, 0, fs.readSync(second, right), 0, length) !== 0) return false;
        if (length === 0) return true;
      }
    } finally {
      fs.closeSync(first);
      fs.closeSync(second);
    }
  }

  return {
    folder,
    isNew: before === undefined,
    keep: () => fs.writeFileSync(getMark(step), ""),
    discard: () => Promise.all([cleared, discard([String(step)])]),
    async shrink() {
      await cleared;
      removeTemporaryFiles();
      if (before === undefined) return;
      // No server ever runs on an ended step's files, so two steps can share one.
      const link = path.join(root, String(step), "link");
      for (const entry of fs.readdirSync(folder, { recursive: true, withFileTypes: true })) {
        const file = path.join(entry.parentPath, entry.name);
        const old = path.join(before, path.relative(folder, file));
        if (!entry.isFile() || !isSame(file, old)) continue;
        fs.linkSync(old, link);
        fs.renameSync(link, file);
      }
    },
  };
}
