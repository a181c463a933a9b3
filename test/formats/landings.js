// The GitHub side of landings-1.keys, which the release stored once `/land` and `/land all` had been typed here.
import { protect } from "../together/landings.js";
import { openBatchPull } from "../together/batches.js";
import { openPull } from "../together/pulls.js";

/** `names` are the ids and commits that differ each time that this is made. */
export async function makeRepositories(testbed) {
  const guarded = await testbed.repository();
  await protect(guarded);
  const waiting = await openPull(guarded, "waiting");
  const batched = await testbed.repository({ config: { verify: "ci", checks: ["unit"], together: {} } });
  const pinned = await openBatchPull(batched, "pinned", { pinned: "" });
  const names = [];
  for (const [repo, pull] of [
    [guarded, waiting],
    [batched, pinned],
  ])
    names.push(String(repo.id), repo.name, await repo.tip(), await pull.head());
  return { guarded, waiting, batched, pinned, names };
}
