import { nameOnSameGitHub } from "../extras/addresses.ts";
import { type FileReader, readConfig } from "../git/config-file.ts";

const splitPatterns = (text = "") => text.split(",").flatMap((pattern) => pattern.trim() || []);

/** Reads `.lfsconfig` at a commit of a repository. `otherServer` is set if it names another LFS server. */
export async function readLfsConfig(mirror: FileReader, commit: string, repoUrl: string) {
  const config = await readConfig(mirror, commit, ".lfsconfig");
  const url = config.get("lfs.url") ?? config.get("remote.origin.lfsurl");
  const toRepoName = (address: string) =>
    nameOnSameGitHub(address.replace(/\/info\/lfs\/?$/, ""), repoUrl)?.toLowerCase();
  const isOwn =
    url === undefined || (toRepoName(url) !== undefined && toRepoName(url) === toRepoName(repoUrl));
  return {
    otherServer: isOwn ? undefined : url,
    only: splitPatterns(config.get("lfs.fetchinclude")),
    except: splitPatterns(config.get("lfs.fetchexclude")),
  };
}
