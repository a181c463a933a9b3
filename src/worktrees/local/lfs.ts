import { createReadStream, existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Remote, TreeEntry } from "../contract.ts";
import { parseAddress } from "../extras/addresses.ts";
import { decodePath } from "../git/paths.ts";
import { findCheckoutPointers, type LfsObject } from "../lfs/pointers.ts";
import { readLfsConfig } from "../lfs/settings.ts";
import { toLfsUrl } from "../lfs/transfer.ts";
import { downloadLfs } from "./downloads.ts";
import type { LocalMirror } from "./mirror.ts";
import { findRepository, type LocalRepository } from "./repository.ts";

/** The folders of git-lfs in a clone, and in its origin if that is on this machine. */
async function findFolders(source: LocalRepository): Promise<string[]> {
  const { url = "" } = (await source.readOrigin()) ?? {};
  const origin = isAbsolute(url) ? await findRepository(url).catch(() => undefined) : undefined;
  return Promise.all([source, ...(origin ? [origin] : [])].map((one) => one.findLfsFolder()));
}

/** As git-lfs does, this takes the server of an ssh remote to be on https. */
function findServer(origin: Remote | undefined, otherServer: string | undefined): Remote | undefined {
  const url = parseAddress(otherServer ?? origin?.url ?? "", "");
  if (!url || !/^(https?|ssh):$/.test(url.protocol)) return undefined;
  const address = (url.protocol === "ssh:" ? `https://${url.hostname}` : url.origin) + url.pathname;
  return otherServer ? { url: address.replace(/\/+$/, "") } : { ...origin, url: toLfsUrl(address) };
}

/** Puts the LFS content of a commit into its mirror. Returns the files whose content cannot be had. */
export async function gatherLfs(
  {
    local,
    commit,
    trusted,
    origin,
  }: { local: LocalMirror; commit: string; trusted?: string; origin?: Remote },
  entries: TreeEntry[],
  { note, signal }: { note(this: void, text: string): void; signal: AbortSignal },
): Promise<{ path: string; why: string }[]> {
  const { mirror, source } = local;
  const config = trusted ? await readLfsConfig(mirror, trusted, origin?.url ?? "") : undefined;
  const folders = source ? await findFolders(source) : [];
  async function copy(object: LfsObject): Promise<boolean> {
    const { oid } = object;
    const file = folders
      .map((folder) => join(folder, oid.slice(0, 2), oid.slice(2, 4), oid))
      .find(existsSync);
    return file !== undefined && mirror.lfs.add(object, createReadStream(file));
  }
  const absent = [];
  for (const pointer of await findCheckoutPointers(mirror.git, commit, entries, config))
    if (!(await mirror.lfs.has(pointer)) && !(await copy(pointer))) absent.push(pointer);
  if (absent.length === 0) return [];

  const server = findServer(origin, config?.otherServer);
  if (server) note("Fetching Git LFS files");
  const explain = server && (await downloadLfs(mirror, server, absent, signal));
  const missing = [];
  for (const pointer of absent) {
    if (await mirror.lfs.has(pointer)) continue;
    const why = explain?.(pointer) ?? "the clone lacks its content, and has no LFS server";
    missing.push({ path: decodePath(pointer.path), why });
  }
  return missing;
}
