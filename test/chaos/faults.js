// Every way in which the end of the chaos test is not what one pass with no faults would have left.
import { checkChangelog, checkEveryTip } from "../support/base-history.js";
import { VERIFY } from "./stories.js";

const findRepeated = (items) => items.filter((item, index) => items.indexOf(item) !== index);

async function readDocument({ testbed, id }, kind, number) {
  return JSON.parse(
    await testbed.withRedis((redis) => redis.hget(`coppice:${kind}:${id}/${number}`, "json")),
  );
}

/** What the repository's document has under way. */
export async function listUnfinished(repo) {
  const { queues, trials, searches, branchesToDelete } = await readDocument(repo, "repository", 0);
  return [...queues, ...trials, ...searches.filter(({ running }) => running), ...branchesToDelete];
}

export async function wasRepaired({ repo, issue }) {
  const { threads } = await readDocument(repo, "issue", issue.number);
  return threads.flatMap(({ runs }) => runs).some(({ message }) => ["merge", "fix"].includes(message.origin));
}

async function checkWork(work, base) {
  const { issue, pull, replies, heads, files } = work;
  const faults = [];
  const said = [];
  for (const place of [issue, pull]) {
    const bodies = (await place.comments()).filter(({ user }) => user.type === "Bot").map(({ body }) => body);
    const markers = bodies.map((body) => body.split("\n")[0]);
    const texts = bodies.map((body) => body.replace(/^.*\n/, ""));
    faults.push(...[...findRepeated(markers), ...findRepeated(texts)].map((text) => `has twice: ${text}`));
    said.push(...texts);
  }
  const answers = said.filter((text) => /Run \d+ pushed/.test(text)).length;
  if (answers !== replies) faults.push(`has ${answers} answers to ${replies} commands`);
  const merges = base.subjects.filter((one) => one.startsWith(`Merge pull request #${pull.number} `)).length;
  if (merges !== 1) faults.push(`was merged ${merges} times`);

  const finished = new Set([(await pull.get()).body, ...said].join().match(/(?<=Finished )run-[\w-]+/g));
  if (finished.size === 0) faults.push("names no finished run");
  const lost = [
    ...heads.filter((head) => !base.history.includes(head)),
    ...files.filter((file) => !base.files.includes(file)),
    ...[...finished].filter((run) => !base.subjects.includes(`Add ${run}`)),
  ];
  return [...faults, ...lost.map((what) => `has lost ${what}`)];
}

/** A pair needs one repair. Any other would have been a false blame. */
async function checkStory(works, repo) {
  const [{ task, story }] = works;
  const repaired = (await Promise.all(works.map(wasRepaired))).filter(Boolean).length;
  const faults = repaired === works.length - 1 ? [] : [`has ${repaired} of ${works.length} PRs repaired`];
  if (task === "red" && (await repo.file(`colour-${story}`)) !== "mixed\n")
    faults.push("has lost its repair");
  return faults;
}

function listExpectedFiles({ task, story, files }) {
  const own = { red: ["colour"], cat: ["cat", "peace"], dog: ["dog"] }[task] ?? [];
  return [...files, ...own.map((name) => `${name}-${story}`)];
}

/** `stories` holds the issues of each story in this repository. */
export async function findFaults(repo, stories) {
  const works = stories.flat();
  const { faults } = await checkEveryTip(repo, `${VERIFY}; ! git grep "^<<<<<<<"`);
  const read = async (...args) => (await repo.git(...args, "FETCH_HEAD")).split("\n");
  const base = {
    history: await read("rev-list"),
    subjects: await read("log", "--format=%s"),
    files: await read("ls-tree", "--name-only"),
  };
  const add = (about, found) => faults.push(...found.map((fault) => `${repo.name}${about} ${fault}`));
  for (const work of works) add(`#${work.issue.number}`, await checkWork(work, base));
  for (const story of stories) add(`#${story[0].issue.number}`, await checkStory(story, repo));

  const lines = works.filter(({ task }) => task !== "file").map(({ issue }) => `Issue ${issue.number}`);
  faults.push(...(await checkChangelog(repo, lines)));
  const expected = [".github", "README.md", "CHANGELOG.md", ...works.flatMap(listExpectedFiles)];
  const files = base.files.filter((file) => !base.subjects.includes(`Add ${file}`));
  const pulls = await repo.pulls();
  const branches = Object.keys(await repo.branches()).filter((branch) => branch !== "main");
  add("", [
    ...expected.filter((file) => !files.includes(file)).map((file) => `lacks ${file}`),
    ...files.filter((file) => !expected.includes(file)).map((file) => `has ${file}, which no one made`),
    ...(pulls.length === works.length ? [] : [`has ${pulls.length} PRs for ${works.length} issues`]),
    ...branches.map((branch) => `still has ${branch}`),
  ]);
  return faults;
}

export const wasSettledAtLanding = async ({ issue }) =>
  (await issue.status()).includes("Conflicts settled with no agent: `CHANGELOG.md`");
