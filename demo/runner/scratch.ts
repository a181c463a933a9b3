import { mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { CannotRunError, errorMessage } from "./exit.ts";

/** The app makes unix sockets in the scratch folder, and a socket's path holds about 100 bytes. */
const MAX_PARENT_LENGTH = 40;

/** A private folder for all that the demo writes, removed however `use` ends. */
export async function withScratch<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await makeFolder().catch((error: unknown) => {
    throw new CannotRunError(
      `Cannot make a scratch folder (${errorMessage(error)}). Set TMPDIR to a folder that you may write to.`,
    );
  });
  try {
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 5 }).catch((error: unknown) =>
      console.error(`Could not remove ${folder} (${errorMessage(error)}). It is safe to delete.`),
    );
  }
}

async function makeFolder(): Promise<string> {
  const usual = await realpath(tmpdir());
  const parent = Buffer.byteLength(usual) <= MAX_PARENT_LENGTH ? usual : await realpath("/tmp");
  return mkdtemp(join(parent, "coppice-demo-"));
}

export async function writeFiles(folder: string, files: Record<string, string>): Promise<void> {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text);
  }
}
