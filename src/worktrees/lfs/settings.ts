import { readConfig } from "../git/config-file.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { onSameGitHub } from "../extras/addresses.ts";

const listOf = (text = "") => text.split(",").flatMap((pattern) => pattern.trim() || []);

/** What `.lfsconfig` says at a commit of the repository at `home`. `elsewhere` is an LFS server other than its own. */
export async function readLfsConfig(mirror: BareMirror, commit: string, home: string) {
  const config = await readConfig(mirror, commit, ".lfsconfig");
  const url = config.get("lfs.url") ?? config.get("remote.origin.lfsurl");
  const nameOf = (address: string) =>
    onSameGitHub(address.replace(/\/info\/lfs\/?$/, ""), home)?.toLowerCase();
  const isOwn = url === undefined || (nameOf(url) !== undefined && nameOf(url) === nameOf(home));
  return {
    elsewhere: isOwn ? undefined : url,
    only: listOf(config.get("lfs.fetchinclude")),
    except: listOf(config.get("lfs.fetchexclude")),
  };
}
