import { expect, test } from "vitest";
import { median, report, round, time, timed } from "./figures.js";
import { openLargeRepository, SIZES } from "./large-repository.js";

const ROUNDS = 9;

/** It first reads the clock. It then shows that the files and the dependencies were there. */
const AGENT = `now=$(date +%s%3N); mkdir notes; echo "$now" > notes/started; node test.js; echo Done.`;

test("start", async () => {
  const { repo, sh, label, waitForIdle, moveBase, waitForWarmPool } = await openLargeRepository({
    agent: AGENT,
    // Every pull request stays open.
    config: { "max-open-prs": 100 },
  });
  let clones = 0;

  async function ours(meanwhile) {
    const issue = await repo.openIssue("Take a note");
    const sent = await label([issue], meanwhile);
    const pull = await issue.pull();
    const started = Number(await pull.file("notes/started"));
    expect((await pull.check()).conclusion).toBe("success");
    await waitForIdle();
    return started - sent;
  }
  const baseline = () =>
    timed(() => sh(`git clone -q --depth 1 "$REMOTE" clone-${++clones}; cd clone-${clones}; npm ci`));

  // The first of each fills its caches.
  await ours();
  await baseline();
  const times = { ours: [], baseline: [], moved: [], racing: [] };
  for (let count = 0; count < ROUNDS; count++) {
    times.ours.push(await ours());
    times.baseline.push(await baseline());
    await moveBase(count);
    await waitForWarmPool(await sh("git -C mirror.git rev-parse main"));
    times.moved.push(await ours());
    times.racing.push(await ours(() => moveBase(`racing ${count}`)));
  }

  const spread = (all) => `${time(median(all))} (${time(Math.min(...all))} to ${time(Math.max(...all))})`;
  for (const [name, all, target] of [
    [`start (${SIZES})`, times.ours, 40],
    ["start, after a push to the base", times.moved, 40],
    ["start, when the push's webhook comes with the label's", times.racing, 20],
  ]) {
    const ratio = median(times.baseline) / median(all);
    report(name, {
      ours: spread(all),
      baseline: spread(times.baseline),
      ratio: `${round(ratio)} times faster`,
      target: `${String(target)} times faster`,
      met: ratio >= target,
    });
  }
});
