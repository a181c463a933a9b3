import type { Repository } from "../repository.ts";
import { ignoreStatus } from "../errors.ts";

const PAGE_SIZE = 100;

/** Files are sorted by path, so for `.github` the first page is nearly always enough. */
export async function pullChangesAny(
  { octokit, repoParams }: Repository,
  pull: number,
  paths: string[],
): Promise<boolean> {
  for (let page = 1; ; page++) {
    // 422 is for a diff that GitHub cannot make.
    const reply = await ignoreStatus(
      [404, 422],
      octokit.rest.pulls.listFiles({ ...repoParams, pull_number: pull, per_page: PAGE_SIZE, page }),
    );
    const files = reply?.data ?? [];
    if (files.some((file) => paths.includes(file.filename) || paths.includes(file.previous_filename ?? "")))
      return true;
    const last = files[PAGE_SIZE - 1]?.filename;
    if (last === undefined || paths.every((path) => path < last)) return false;
  }
}
