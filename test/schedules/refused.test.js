import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { editScheduling, FAR_CRON as cron, tick } from "./tick.js";

test.for([
  ["schedule", "tidy", { schedules: { tidy: { cron, task: "Tidy the README" } } }],
  ["digest", undefined, { digest: { cron } }],
])(
  "a %s outlasts a tick at which its repository gives 404",
  async ([, name, config], { newRepo, testbed }) => {
    const repo = await newRepo({ config });
    async function readTimer() {
      let timer;
      await editScheduling(repo, ({ schedules, digest }) => (timer = name ? schedules[0] : digest));
      return timer;
    }
    await testbed.idle();
    const { name: timerName } = await readTimer();
    const restore = testbed.github.intercept(({ path }, next) =>
      [`/repos/${repo.name}/`, `/repositories/${repo.id}/`].some((own) => `${path}/`.startsWith(own))
        ? Response.json({ message: "Not Found" }, { status: 404 })
        : next(),
    );
    try {
      await tick(repo, timerName);
      await testbed.idle();
    } finally {
      restore();
    }
    const timer = await readTimer();
    expect(timer).toMatchObject({ failures: 1, missed: expect.stringContaining("Not Found") });
    expect(timer.next).toBeGreaterThan(Date.now());
  },
);
