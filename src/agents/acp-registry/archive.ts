import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { chmod, copyFile, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { contains } from "../../sandbox/file-system.ts";
import {
  describeError,
  download,
  formatUrl,
  keepsTls,
  TooLargeError,
} from "../../sandbox/network/download.ts";
import { ConfigError } from "../../text/errors.ts";
import { type InstallTarget, isInstalledFile, runStep } from "./install-target.ts";
import type { Archive } from "./listing.ts";
import { oneLine } from "./untrusted-text.ts";

/** `print` writes the content of every file to standard output. */
const FORMATS = [
  {
    extension: /\.(tar(\.(gz|bz2|xz))?|tgz|tbz2|txz)$/i,
    print: ["tar", "-xOf"],
    unpack: ["tar", "--no-same-owner", "--no-same-permissions", "-xf"],
  },
  { extension: /\.zip$/i, print: ["unzip", "-p"], unpack: ["unzip", "-q", "-n"] },
];
const COUNT_BYTES = 'max=$1; shift; "$@" | head -c "$max" | wc -c';

/** Downloads and unpacks an archive, or a single executable. Returns the program's path. */
export async function installArchive(target: InstallTarget, archive: Archive, registry: URL) {
  const url = new URL(archive.archive);
  const program = join(target.folder, archive.cmd);
  if (!keepsTls(registry, url))
    throw new ConfigError(`The registry names ${formatUrl(url)}, which is not https.`);
  if (archive.cmd.startsWith("/") || !contains(target.folder, dirname(program))) {
    throw new ConfigError(`The registry names \`${archive.cmd}\`, which is not a file of the archive.`);
  }

  const file = join(target.scratch.source, "download");
  const digest = await downloadTo(target, url, file);
  if (archive.sha256 && archive.sha256.toLowerCase() !== digest) {
    throw new ConfigError(
      `${formatUrl(url)} is not the file that the registry lists: its SHA-256 is ${digest}, not ${archive.sha256}. Try again, and if it stays so, tell the agent's authors.`,
    );
  }

  const format = FORMATS.find(({ extension }) => extension.test(url.pathname));
  if (format) {
    const inside = join(target.sandbox.pathInside(target.scratch), "download");
    const action = `Unpacking ${formatUrl(url)}`;
    // The size that an archive declares is not trusted: its bytes are counted before any is written.
    const count = ["sh", "-c", COUNT_BYTES, "sh", String(target.maxBytes + 1), ...format.print, inside];
    if (Number(await runStep(target, action, { command: count })) > target.maxBytes) throw tooLarge(url);
    await runStep(target, action, { command: [...format.unpack, inside] });
  } else {
    await mkdir(dirname(program), { recursive: true });
    await copyFile(file, program);
  }
  // Many zip files carry no modes.
  if (await isInstalledFile(target, program)) await chmod(program, 0o755);
  return program;
}

async function downloadTo(target: InstallTarget, url: URL, file: string): Promise<string> {
  const hash = createHash("sha256");
  async function* hashed() {
    for await (const chunk of download(url, target)) {
      hash.update(chunk);
      yield chunk;
    }
  }
  await pipeline(hashed, createWriteStream(file)).catch((error: unknown) => {
    if (error instanceof TooLargeError) throw tooLarge(url);
    throw new ConfigError(
      `${formatUrl(url)} cannot be downloaded: ${oneLine(describeError(error))}. Check the network and HTTPS_PROXY, and try again.`,
    );
  });
  return hash.digest("hex");
}

const tooLarge = (url: URL) =>
  new ConfigError(`${formatUrl(url)} holds more than --max-size allows. Raise that if you expect it to.`);
