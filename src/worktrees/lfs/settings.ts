import { readConfig } from "../git/config-file.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { nameOnSameGitHub } from "../extras/addresses.ts";

const splitPatterns = (text = "") => text.split(",").flatMap((pattern) => pattern.trim() || []);

/** What `.lfsconfig` says at a commit of the repository at `home`. `elsewhere` is an LFS server other than its own. */
export async function readLfsConfig(mirror: BareMirror, commit: string, home: string) {
  const config = await readConfig(mirror, commit, ".lfsconfig");
  const url = config.get("lfs.url") ?? config.get("remote.origin.lfsurl");
  const nameOf = (address: string) =>
    nameOnSameGitHub(address.replace(/\/info\/lfs\/?$/, ""), home)?.toLowerCase();
  const isOwn = url === undefined || (nameOf(url) !== undefined && nameOf(url) === nameOf(home));
  return {
    elsewhere: isOwn ? undefined : url,
    only: splitPatterns(config.get("lfs.fetchinclude")),
    except: splitPatterns(config.get("lfs.fetchexclude")),
  };
}
