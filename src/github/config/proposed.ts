import type { Repository } from "../repository.ts";
import { ignoreStatus } from "../errors.ts";

const PAGE_SIZE = 100;

/** Files come in the order of their paths, so the first page nearly always tells of one in `.github`. */
export async function pullChangesAny(
  { octokit, at }: Repository,
  pull: number,
  paths: string[],
): Promise<boolean> {
  for (let page = 1; ; page++) {
    // 422 is for a diff that GitHub cannot make.
    const reply = await ignoreStatus(
      [404, 422],
      octokit.rest.pulls.listFiles({ ...at, pull_number: pull, per_page: PAGE_SIZE, page }),
    );
    const files = reply?.data ?? [];
    if (files.some((file) => paths.includes(file.filename) || paths.includes(file.previous_filename ?? "")))
      return true;
    const last = files[PAGE_SIZE - 1]?.filename;
    if (last === undefined || paths.every((path) => path < last)) return false;
  }
}
