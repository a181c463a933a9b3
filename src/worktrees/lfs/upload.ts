import type { Mirror, PushResult, Remote } from "../contract.ts";
import { RefusedError } from "../extras/addresses.ts";
import { objectId } from "../git/git.ts";
import { readLfsConfig } from "./settings.ts";
import type { Stores } from "./store.ts";
import { toLfsUrl, upload } from "./transfer.ts";

/** Uploads what a push of `commit` would point to. Returns the refusal, if there is one. */
export async function uploadNewContent(
  mirror: Stores & Pick<Mirror, "fetch" | "read">,
  remote: Remote,
  commit: string,
): Promise<PushResult | undefined> {
  const objects = await mirror.lfs.findNew([objectId(commit), "--not", "--glob=refs/coppice/fetched/*"]);
  if (objects.length === 0) return undefined;
  try {
    const trusted = await mirror.fetch(remote, "HEAD");
    if (trusted && (await readLfsConfig(mirror, trusted, remote.url)).otherServer)
      throw new RefusedError(".lfsconfig names a server to which Coppice may not write");
    const server = { ...remote, url: toLfsUrl(remote.url) };
    await upload(server, objects, ({ blob }) => mirror.git.stream(["cat-file", "blob", blob]));
    return undefined;
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
    const paths = objects.slice(0, 10).map(({ path }) => path);
    return { kind: "refused", reason: `Could not upload ${paths.join(", ")} to Git LFS: ${error.message}.` };
  }
}
