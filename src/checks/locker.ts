import { createHash } from "node:crypto";
import { open, writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { findDeviation } from "../environment/locks/deviation.ts";
import { draftLockfile, mapSides, type Sides } from "../environment/locks/draft.ts";
import { canLock, findLockFormat, type LockFormat } from "../environment/locks/formats.ts";
import { withTempFolder } from "../sandbox/temporary.ts";
import { cut } from "../text/cut.ts";
import type { Mirror } from "../worktrees/contract.ts";
import type { Checkout } from "./contract.ts";
import type { Step } from "./verdict.ts";

const MAX_LOCKFILE_MB = 16;
const MAX_LOCKFILE_BYTES = MAX_LOCKFILE_MB * 2 ** 20;
const MAX_LOG_LENGTH = 2000;

/** `declined` says why, as a clause. */
export type Locked = { text: string } | { declined: string };

export interface LockerSettings {
  mirror: Mirror;
  /** A checkout with the repository's tools, in which `setup` has not run. */
  openCheckout(commit: string): Promise<Checkout | Step>;
  /** An outage may be why a lockfile was declined, so such an entry must expire soon. */
  cache: { get(key: string): Promise<Locked | undefined>; set(key: string, locked: Locked): Promise<void> };
  log(text: string): void;
}

interface Conflict extends Omit<Sides<Buffer>, "ancestor"> {
  path: string;
  ancestor?: Buffer;
}

const describeFailure = (what: string, { ending, log }: Pick<Step, "ending" | "log">) =>
  `${what} failed with ${ending}:\n${cut(stripVTControlCharacters(log).trim(), MAX_LOG_LENGTH, "end")}`;

/** Has the package manager repair the draft. Nothing else that it writes leaves the checkout. */
function repair(checkout: Checkout, path: string, { command }: LockFormat, draft: string): Promise<Locked> {
  // The name is one of the table's. The folder's may be any text, so it is read from a file.
  const name = posix.basename(path);
  const script = `cd "./$(cat "$COPPICE_LOCK/folder")" && rm ${name} && cp "$COPPICE_LOCK/draft" ${name} &&
    { ${command}; } && [ -f ${name} ] && [ ! -L ${name} ] &&
    head -c ${MAX_LOCKFILE_BYTES + 1} ${name} > "$COPPICE_LOCK/result"`;
  return withTempFolder("lock", async (folder) => {
    await writeFile(join(folder, "folder"), `${posix.dirname(path)}/`);
    await writeFile(join(folder, "draft"), draft);
    // Opened before the run, since the command could put a link to any file of the host in its place.
    const file = await open(join(folder, "result"), "w+");
    try {
      const mounts = { COPPICE_LOCK: { source: folder, target: "/coppice/lock", writable: true } };
      const run = await checkout.run(script, { step: 0, mounts });
      if (!run.passed) return { declined: checkout.redact(describeFailure("its package manager", run)) };
      const { size } = await file.stat();
      if (size === 0 || size > MAX_LOCKFILE_BYTES)
        return { declined: `the new one is empty, or larger than ${MAX_LOCKFILE_MB} MB` };
      return { text: await file.readFile("utf8") };
    } finally {
      await file.close();
    }
  });
}

async function lockAgain(
  checkout: Checkout,
  path: string,
  format: LockFormat,
  sides: Sides,
): Promise<Locked> {
  const draft = draftLockfile(format, sides);
  const locked = await repair(checkout, path, format, draft);
  if ("declined" in locked) return locked;
  const drafted = new Set(draft.split("\n"));
  const written = locked.text
    .split("\n")
    .filter((line) => !drafted.has(line))
    .join("\n");
  if (checkout.redact(written) !== written) return { declined: "the new one holds a secret" };
  const deviation = findDeviation(format, sides, locked.text);
  return deviation
    ? { declined: checkout.redact(`the new one is not what was locked: ${deviation}`) }
    : locked;
}

/** A `Locker` for src/merge. A package manager runs once for the same lockfiles and manifests, whatever else differs. */
export function createLocker(settings: LockerSettings) {
  const { mirror, cache } = settings;

  async function lockOne(tree: string, commit: string, conflict: Conflict): Promise<Locked> {
    const { path, ancestor = Buffer.of(), older, newer } = conflict;
    const format = findLockFormat(path);
    if (!format) return { declined: "no package manager is known for it" };
    if ([ancestor, older, newer].some(({ length }) => length > MAX_LOCKFILE_BYTES))
      return { declined: `it is larger than ${MAX_LOCKFILE_MB} MB` };
    const sides = mapSides({ ancestor, older, newer }, (content) => content.toString());
    const inputs = (await mirror.plumbing.entries(tree)).filter((entry) => format.reads.test(entry.path));
    const key = createHash("sha256")
      .update(JSON.stringify([path, format.command, sides, inputs]))
      .digest("hex");
    const known = await cache.get(key);
    if (known) return known;

    settings.log(`Locking ${path} again`);
    const checkout = await settings.openCheckout(commit);
    const locked =
      "run" in checkout
        ? await lockAgain(checkout, path, format, sides).finally(() => checkout.remove())
        : { declined: describeFailure(`the step "${checkout.command}"`, checkout) };
    await cache.set(key, locked);
    return locked;
  }

  async function lock({ tree, commit, lockfiles }: { tree: string; commit: string; lockfiles: Conflict[] }) {
    const contents = new Map<string, Buffer>();
    for (const conflict of lockfiles) {
      const locked = await lockOne(tree, commit, conflict);
      if ("declined" in locked) {
        settings.log(`${conflict.path} stays in conflict, because ${locked.declined}`);
        return undefined;
      }
      contents.set(conflict.path, Buffer.from(locked.text));
    }
    return contents;
  }
  return { canLock, lock };
}
