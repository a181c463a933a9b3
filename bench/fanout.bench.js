import { expect, test } from "vitest";
import { report, round, time, timed } from "./figures.js";
import { openLargeRepository, SIZES, VERIFY } from "./large-repository.js";

const ISSUES = 20;
const SECONDS = 10;
const TARGET = 1;

/** Each writes a file of its own, so that each needs its own check and no two conflict. */
const AGENT = `sleep ${SECONDS}; mkdir notes; git rev-parse --git-dir HEAD > "$(mktemp notes/XXXXXXXX)"; echo Done.`;

/** The baseline starts with the repository and one install. It has no sandbox, pushes nothing and removes nothing. */
const BASELINE = `
  check_out() {
    git -C "$TOP/mirror.git" worktree add -q --detach "$TOP/$1" "$2"
    cp -a "$TOP/installed/node_modules" "$TOP/$1"
    cd "$TOP/$1"
  }
  TOP=$PWD
  for issue in $(seq ${ISSUES}); do
    (
      check_out "work-$issue" main
      ${AGENT}
      git add notes
      git -c user.name=agent -c user.email=agent@example.com commit -q -m "Take a note"
      check_out "clean-$issue" "$(git rev-parse HEAD)"
      ${VERIFY}
    ) &
    jobs="$jobs $!"
  done
  for job in $jobs; do wait "$job"; done
`;

test("fanout", async () => {
  const settings = { concurrency: ISSUES };
  const large = await openLargeRepository({ agent: AGENT, server: settings, config: settings });
  const { testbed, repo, sh, label, waitForIdle } = large;

  // Both have seen the repository before.
  const first = await repo.openIssue("Take the first note");
  await label([first]);
  await sh("git clone -q mirror.git installed; cd installed; npm ci");
  await first.pull();
  await waitForIdle();

  // The baseline goes first, since Coppice is still at work after its last pull request.
  await sh("sync");
  const baseline = await timed(() => sh(BASELINE));

  const issues = [];
  for (let count = 0; count < ISSUES; count++) issues.push(await repo.openIssue(`Take note ${count}`));
  const opened = [];
  testbed.github.intercept(async ({ method, path }, next) => {
    const reply = await next();
    if (method === "POST" && path.endsWith("/pulls") && reply.status === 201) opened.push(Date.now());
    return reply;
  });
  await sh("sync");
  const sent = await label(issues);
  for (let count = 1; count <= ISSUES; count++)
    await testbed.until(`pull request ${count} of ${ISSUES}`, () => opened.length >= count);
  const ours = Math.max(...opened) - sent;
  for (const issue of issues) expect((await (await issue.pull()).check()).conclusion).toBe("success");

  report(`fanout (${ISSUES} agents of ${SECONDS} s; ${SIZES})`, {
    ours: time(ours),
    baseline: time(baseline),
    ratio: `${round(ours / baseline)} times as long`,
    target: `at most ${TARGET} times as long`,
    met: ours / baseline <= TARGET,
  });
});
