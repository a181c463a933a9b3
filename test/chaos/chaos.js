import { createHash, randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { copyFile, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createTestbed } from "../support/testbed.js";
import { Cluster } from "./cluster.js";

/** Tells the agents of this process from those of any other run on the machine. */
const MARK = randomUUID();

/**
 * Each run commits a file of its own name, and says which. It takes long enough to be killed at work.
 * A prompt also quotes recent commits, so a request is known by its issue.
 */
const AGENT = String.raw`
  prompt=$(cat)
  number=$(echo "$prompt" | sed -n 's/.*coppice\/\([0-9]*\)-a.*/\1/p' | head -n 1)
  name=$number-$(od -An -N6 -tx1 /dev/urandom | tr -d ' ')
  touch "run-$name" && git add . && git commit -q -m "Add run-$name"
  sleep 1.5
  case $prompt in *"Add the second file for issue $number now"*) touch "second-$number" ;; *) touch "first-$number" ;; esac
  echo "Finished run-$name." # ${MARK}
`;
const FAULTS = {
  replies: 0.1,
  pushes: 0.2,
  content: 0.1,
  webhooks: { drop: 0.05, fail: 0.05, double: 0.1, delay: 0.15 },
};
const EMPTY_CACHE = `
  local keys = redis.call('KEYS', 'coppice:cache:*')
  for _, key in ipairs(keys) do redis.call('DEL', key) end
  return #keys
`;
const IN_FLIGHT = 12;
/** Longer than a job that keeps meeting faults backs off. */
const TIMEOUT_MS = 7 * 60_000;

function seededRandom(seed) {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

/** Asks slowly, since many ask at once. */
async function eventually(describe, find, thread) {
  for (const end = Date.now() + TIMEOUT_MS; Date.now() < end; await sleep(700)) {
    const found = await find();
    if (found) return found;
  }
  throw Object.assign(new Error(`Gave up waiting for ${await describe()}.`), { thread });
}

/** What a maintainer does with one issue, from its label to its merge. Gives the commits that must reach the base. */
async function takeToMerge(repo, index, inTurn) {
  const issue = await repo.labelIssue(`Add file ${index}`);
  const thread = { repo: repo.id, issue: issue.number };
  const awaiting = (describe, find) => eventually(describe, find, thread);
  const status = async (wanted) => {
    const text = (await issue.status()) ?? "";
    if (/: (failed|needs-you)\./.test(text))
      throw new Error(
        `${repo.name}#${issue.number} is stuck: ${(await issue.comments()).map(({ body }) => body).join("\n")}`,
      );
    return wanted.exec(text);
  };
  const shows = (wanted) =>
    awaiting(
      async () => `${wanted} in ${repo.name}#${issue.number}:\n${await issue.status()}`,
      () => status(wanted),
    );
  const [, number] = await shows(/: in-review\.[^]*\| Pull request \| #(\d+)/);
  const pull = repo.pull(Number(number));
  const outcome = {
    repo,
    issue,
    pull,
    heads: [await pull.head()],
    files: [`first-${issue.number}`],
    replies: 0,
  };

  if (index % 4 === 0) {
    outcome.heads.push(await inTurn(() => pull.push({ [`mine-${issue.number}`]: "" })));
    await pull.comment(`/agent Add the second file for issue ${issue.number} now`);
    const isAnswer = ({ body }) => /Run \d+ pushed/.test(body);
    await awaiting(
      async () => `the answer in ${repo.name}#${number}:\n${await issue.status()}`,
      async () => (await status(/./)) && (await pull.unread()).some(isAnswer),
    );
    await shows(/: in-review\./);
    outcome.files.push(`second-${issue.number}`, `mine-${issue.number}`);
    outcome.replies = 1;
  }
  outcome.heads.push(await pull.head());
  await inTurn(async () => {
    if (index % 10 !== 1) return pull.merge();
    await pull.comment("/land");
    const end = await awaiting(
      () => `the landing of ${repo.name}#${number}`,
      async () => (await pull.unread()).find(({ body }) => /Landed|has stopped/.test(body)),
    );
    if (!end.body.includes("Landed")) throw new Error(end.body);
  });
  await shows(/: settled\.\*\* Its pull request was merged/);
  return outcome;
}

function oneAtATime() {
  let last = Promise.resolve();
  return (task) => (last = last.then(task, task));
}

const findRepeated = (items) => items.filter((item, index) => items.indexOf(item) !== index);

/** Every way in which the end is not what one pass with no faults would have left. */
async function findFaults(repo, outcomes) {
  const faults = [];
  const pulls = await repo.pulls();
  if (pulls.length !== outcomes.length)
    faults.push(`${repo.name} has ${pulls.length} PRs for ${outcomes.length} issues`);
  await repo.git("fetch", "origin", "main");
  const history = await repo.git("rev-list", "FETCH_HEAD");
  const subjects = await repo.git("log", "--format=%s", "FETCH_HEAD");
  const files = (await repo.git("ls-tree", "--name-only", "FETCH_HEAD")).split("\n");
  for (const { issue, pull, ...outcome } of outcomes) {
    const name = `${repo.name}#${issue.number}`;
    const said = [];
    for (const place of [issue, pull]) {
      const bodies = (await place.comments())
        .filter(({ user }) => user.type === "Bot")
        .map(({ body }) => body);
      const [markers, texts] = [
        bodies.map((body) => body.split("\n")[0]),
        bodies.map((body) => body.replace(/^.*\n/, "")),
      ];
      faults.push(
        ...[...findRepeated(markers), ...findRepeated(texts)].map((text) => `${name} has twice: ${text}`),
      );
      said.push(...texts);
    }
    const answers = said.filter((text) => /Run \d+ pushed/.test(text)).length;
    if (answers !== outcome.replies)
      faults.push(`${name} has ${answers} answers to ${outcome.replies} commands`);
    const finished = [
      ...new Set([(await pull.get()).body, ...said].join().match(/(?<=Finished )run-[\w-]+/g)),
    ];
    if (finished.length === 0) faults.push(`${name} names no finished run`);
    const lost = [
      ...outcome.heads.filter((head) => !history.includes(head)),
      ...outcome.files.filter((file) => !files.includes(file)),
      ...finished.filter((run) => !subjects.includes(`Add ${run}`)),
    ];
    faults.push(...lost.map((what) => `${name} has lost ${what}`));
  }
  const branches = Object.keys(await repo.branches()).filter((branch) => branch !== "main");
  return [...faults, ...branches.map((branch) => `${repo.name} still has ${branch}`)];
}

/** Sandboxes, git and Redis name their folder in their arguments, and an agent its script. */
function listProcesses(folder) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const line = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
      return line.includes(folder) || line.includes(MARK) ? line.slice(0, 200) : [];
    } catch {
      return [];
    }
  });
}

/**
 * Takes issues from their label to their merge while GitHub misbehaves, processes are killed and the cache is emptied.
 * The seed fixes which request, webhook and process is hit, but not the timing.
 */
export async function runChaos({ seed, issues, kills, repositories = 3, workers = 3 }) {
  const testbed = await createTestbed({
    github: { record: false },
    config: {
      concurrency: 2,
      github: { "writes-per-minute": 60_000, "writes-per-hour": 1_000_000, reconcile: "5s" },
      limits: { snapshot: "1s" },
      harnesses: { chaotic: { type: "command", command: ["sh", "-c", AGENT] } },
    },
  });
  const random = seededRandom(seed);
  const homes = Array.from({ length: workers }, (_, index) => join(testbed.folder, `worker-${index}`));
  const resetHome = async (home) => {
    await rm(home, { recursive: true, force: true, maxRetries: 10 });
    await mkdir(home);
    await copyFile(join(testbed.home, "server.yml"), join(home, "server.yml"));
  };
  const cluster = new Cluster(testbed, homes, resetHome);
  const expiry = setInterval(() => {
    testbed.github.expireTokens();
    testbed.github.deliveries.splice(0);
  }, 10_000);
  const cacheRandom = seededRandom(`cache ${seed}`);
  let cacheKeysLost = 0;
  // It fails while Redis is being started again.
  const emptyCache = () =>
    testbed
      .withRedis((redis) => redis.eval(EMPTY_CACHE, 0))
      .then((count) => (cacheKeysLost += count))
      .catch(() => {});
  const cacheLoss = setInterval(() => cacheRandom() < 0.25 && emptyCache(), 500);
  try {
    const repos = [];
    for (let count = 0; count < repositories; count++)
      repos.push(await testbed.repository({ config: { harness: "chaotic" } }));
    await cluster.start();
    await eventually(
      () => "the first look at each repository",
      () =>
        testbed.withRedis(
          async (redis) => (await redis.keys("coppice:cursor:[0-9]*")).length === repositories,
        ),
    );
    const injected = testbed.github.injectFaults({ seed, ...FAULTS });

    const turns = repos.map(oneAtATime);
    const outcomes = [];
    let begun = 0;
    let failure;
    async function maintain() {
      for (let index; !failure && (index = begun++) < issues;)
        outcomes.push(await takeToMerge(repos[index % repositories], index, turns[index % repositories]));
    }
    async function kill() {
      for (let count = 0; count < kills; count++) {
        // Spread over the run, and all while there is work.
        await eventually(
          () => "progress",
          () => failure ?? outcomes.length >= (count * Math.max(0, issues - IN_FLIGHT)) / kills,
        );
        if (failure) return;
        await sleep(500 + 2000 * random());
        await cluster.kill(random, count);
      }
    }
    const all = [kill(), ...Array.from({ length: Math.min(IN_FLIGHT, issues) }, maintain)];
    await Promise.all(all).catch(async (error) => {
      failure = error;
      throw new Error([error.message, ...(await cluster.findings(error.thread))].join("\n"), {
        cause: error,
      });
    });

    injected.stop();
    const isLeft = async (redis) =>
      (await redis.zrange("coppice:due", "0", "-1")).filter((id) => !/^0\/|\/0\//.test(id));
    await eventually(
      async () => `the end of ${(await testbed.withRedis(isLeft)).join()}`,
      async () => (await testbed.withRedis(isLeft).catch(() => [0])).length === 0,
    );
    await eventually(
      () => `worktrees to go: ${cluster.worktrees().join()}`,
      () => cluster.worktrees().length === 0,
    );
    const faults = [];
    for (const repo of repos)
      faults.push(
        ...(await findFaults(
          repo,
          outcomes.filter((outcome) => outcome.repo === repo),
        )),
      );
    await cluster.stop();
    faults.push(...listProcesses(testbed.folder).map((line) => `still running: ${line}`));
    return {
      merged: outcomes.length,
      faults,
      killed: cluster.killed,
      recovered: cluster.recovered(),
      met: injected.counts,
      cacheKeysLost,
    };
  } finally {
    clearInterval(expiry);
    clearInterval(cacheLoss);
    await cluster.stop();
    await testbed.close();
  }
}
