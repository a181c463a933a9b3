// From the label that puts the last of 25 PRs into a batch, to the last of their verdicts on GitHub. So the clock
// includes the 3 s for which a batch waits for more changes, each worker's first fetches, and the run of the base.
// The suite's files wait and hardly compute, so that four slots are real on a machine with fewer cores.
import { execFile } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { PATH } from "../test/support/coppice.js";
import { createTestbed } from "../test/support/testbed.js";
import { startRemoteWorker } from "../test/support/workers.js";
import { addLabel, openPersonPull } from "../test/together/batches.js";
import { range, report, round, time, timed } from "./figures.js";

const PULLS = range(25).map((index) => index + 1);
const SECONDS_PER_FILE = 1;

/** Each PR raises the load of its own module from 0 to 1. Each file of the suite limits the sum of two loads. */
const FAILING = [
  [4, 17],
  [9, 22],
];
const CASES = [
  ...range(18).map((index) => ({ pair: [index + 1, index + 8], limit: 2 })),
  ...FAILING.map((pair) => ({ pair, limit: 1 })),
].toSorted((one, other) => one.pair[0] - other.pair[0]);

const buildModule = (number, load) => ({ [`src/module${number}.js`]: `${load}\n` });

/** Both run their files one after another. Neither log names a file that a PR has changed. */
const SUITES = [
  {
    name: "node:test",
    target: 4,
    verify: "node --test --test-concurrency=1",
    extension: "test.js",
    build: ({ pair, limit }) => `require("node:test")("the load is within its limit", async () => {
  await require("node:timers/promises").setTimeout(${SECONDS_PER_FILE * 1000});
  const [one, other] = [${pair}].map((number) => +require("node:fs").readFileSync(\`src/module\${number}.js\`));
  require("node:assert").ok(one + other <= ${limit}, "too much load");
});
`,
  },
  {
    name: "only an exit code",
    target: 12,
    verify: 'code=0; for file in test/*.sh; do sh "$file" || code=1; done; exit $code',
    extension: "sh",
    build: ({ pair: [one, other], limit }) => `sleep ${SECONDS_PER_FILE}
test $(($(cat src/module${one}.js) + $(cat src/module${other}.js))) -le ${limit}
`,
  },
];

async function timeSuite(folder, files, verify) {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text);
  }
  return timed(() => promisify(execFile)("sh", ["-c", verify], { cwd: folder, env: { PATH } }));
}

test.for(SUITES)("search: $name", async ({ name, target, verify, extension, build }) => {
  const testbed = await createTestbed({ config: { concurrency: 2 }, flags: [] });
  onTestFinished(() => testbed.close());
  await testbed.start();
  await startRemoteWorker(testbed, "second");
  const files = Object.assign(
    Object.fromEntries(CASES.map((one, index) => [`test/case${index}.${extension}`, build(one)])),
    ...PULLS.map((number) => buildModule(number, 0)),
  );
  const repo = await testbed.repository({ files, config: { verify, together: {} } });
  const pulls = [];
  for (const number of PULLS) pulls.push(await openPersonPull(repo, `pull${number}`, buildModule(number, 1)));
  const suite = await timeSuite(join(testbed.folder, "plain"), files, verify);

  await Promise.all(pulls.map((pull) => addLabel(repo, pull)));
  const start = Date.now();
  let lastCheckAt;
  testbed.github.intercept(async ({ method, path }, next) => {
    const reply = await next();
    if (method !== "GET" && path.includes("/check-runs")) lastCheckAt = Date.now();
    return reply;
  });
  const readReports = async () =>
    (await testbed.withRedis((redis) => redis.lrange(`coppice:reports:${repo.id}`, 0, -1)))
      .map((json) => JSON.parse(json))
      .filter(({ runs }) => runs.length > 0);
  await expect.poll(readReports, { interval: 500, timeout: 60 * suite }).not.toEqual([]);
  const leftOut = FAILING.map((pair) => pair[1]);
  for (const pull of pulls)
    await expect
      .poll(async () => (await pull.check("together")).conclusion, { timeout: 60_000 })
      .toBe(leftOut.includes(pull.number) ? "failure" : "success");
  const ours = lastCheckAt - start;

  const [{ members, failing, runs }, ...earlier] = await readReports();
  expect([members.length, earlier]).toEqual([PULLS.length, []]);
  expect(new Set(failing.map(({ names }) => names.join()))).toEqual(new Set(FAILING.map(String)));
  report(
    `search, ${name} (${PULLS.length} PRs, two failing pairs, ${CASES.length} files, 2 workers of 2 slots)`,
    {
      ours: `${time(ours)}, with ${runs.length} finished trials`,
      baseline: `${time(suite)} for one run of the suite`,
      ratio: `${round(ours / suite)} times as long`,
      target: `at most ${target} times as long`,
      met: ours / suite <= target,
    },
  );
});
