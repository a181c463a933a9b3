// What the agents and the maintainer do in the chaos test.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { addToChangelog } from "../support/base-history.js";

/** Tells the agents of this process from those of any other run on the machine. */
export const MARK = randomUUID();

/**
 * Each run commits a file of its own name, and says which. It takes long enough to be killed at work.
 * A prompt also quotes other work, so the task is read from the branch's name, and a repair from the files.
 */
export const AGENT = String.raw`
  prompt=$(cat)
  set -- $(git branch --show-current | tr '/-' '  ')
  number=$2 task=$4 story=$5
  if grep -qs '^<<<<<<<' "colour-$story"; then echo mixed > "colour-$story"; fi
  if [ -e "cat-$story" ] && [ -e "dog-$story" ]; then touch "peace-$story"; fi
  name=$number-$(od -An -N6 -tx1 /dev/urandom | tr -d ' ')
  touch "run-$name" && git add . && git commit -q -m "Add run-$name"
  sleep 1.5
  case $prompt in *"Add the second file for issue $number now"*) touch "second-$number" ;; *) touch "first-$number" ;; esac
  case $task in
    red | blue) [ -e "colour-$story" ] || echo "$task" > "colour-$story" ;;
    cat | dog) touch "$task-$story" ;;
  esac
  [ "$task" = file ] || ${addToChangelog("Issue '$number'")}
  echo "Finished run-$name." # ${MARK}
`;

/** A cat and a dog pass alone, and fail together until they make peace. */
export const VERIFY =
  'for cat in cat-*; do story=${cat#cat-}; test ! -e "dog-$story" -o -e "peace-$story" -o ! -e "$cat" || exit 1; done';

/** Longer than a job that keeps meeting faults backs off. */
const TIMEOUT_MS = 7 * 60_000;

/** Asks slowly, since many ask at once. */
export async function eventually(describe, find, thread) {
  for (const end = Date.now() + TIMEOUT_MS; Date.now() < end; await sleep(700)) {
    const found = await find();
    if (found) return found;
  }
  throw Object.assign(new Error(`Gave up waiting for ${await describe()}.`), { thread });
}

/** Labels an issue, and waits for its PR. `heads` and `files` of the result must reach the base. */
async function openPull(repo, task, story) {
  const issue = await repo.labelIssue(`${task} ${story}`);
  const work = { repo, issue, task, story, files: [`first-${issue.number}`], replies: 0 };
  const readAll = async () =>
    [...(await issue.comments()), ...((await work.pull?.comments()) ?? [])]
      .map(({ body }) => body)
      .join("\n");

  /** Gives `find` the issue's status. */
  work.waitFor = (what, find) =>
    eventually(
      async () => `${what} in ${repo.name}#${issue.number}:\n${await readAll()}`,
      async () => {
        const status = (await issue.status()) ?? "";
        if (/: (failed|needs-you)\./.test(status))
          throw new Error(`${repo.name}#${issue.number} is stuck: ${await readAll()}`);
        return find(status);
      },
      { repo: repo.id, issue: issue.number },
    );
  work.shows = (wanted) => work.waitFor(wanted, (status) => wanted.exec(status));
  const [, number] = await work.shows(/\| Pull request \| #(\d+)/);
  work.pull = repo.pull(Number(number));
  work.heads = [await work.pull.head()];
  return work;
}

async function askForMore(work, inTurn) {
  const { issue, pull } = work;
  await work.shows(/: in-review\./);
  work.heads.push(await inTurn(() => pull.push({ [`mine-${issue.number}`]: "" })));
  await pull.comment(`/agent Add the second file for issue ${issue.number} now`);
  const isAnswer = ({ body }) => /Run \d+ pushed/.test(body);
  await work.waitFor("the answer", async () => (await pull.unread()).some(isAnswer));
  work.files.push(`second-${issue.number}`, `mine-${issue.number}`);
  work.replies = 1;
}

/** Approves each new head, as a reviewer who reads nothing else would. */
function approve(work) {
  let approved;
  return work.waitFor("the merge", async () => {
    const { merged, head } = await work.pull.get();
    if (merged || head.sha === approved) return merged;
    work.heads.push((approved = head.sha));
    await work.pull.review({ event: "APPROVE", commit_id: approved });
    return false;
  });
}

async function land(work) {
  await work.shows(/: in-review\./);
  work.heads.push(await work.pull.head());
  await work.pull.comment("/land --overlap");
  const end = await work.waitFor("the landing", async () =>
    (await work.pull.unread()).find(({ body }) => /Landed #|has stopped|Nothing was merged/.test(body)),
  );
  if (!end.body.includes("Landed #")) throw new Error(end.body);
}

/** One of the two is repaired and stacked on the other. `/land` on that one takes both. */
async function landRepaired(pair) {
  const findStacked = async () => {
    for (const work of pair) if ((await work.pull.get()).base.ref !== "main") return work;
    return undefined;
  };
  const stacked = await pair[1].waitFor("a repair", findStacked);
  const passes = async () => (await stacked.pull.check("together")).conclusion === "success";
  await stacked.waitFor("a pass with the batch", passes);
  await land(stacked);
}

async function pressMerge(work) {
  await work.shows(/: in-review\./);
  await work.pull.merge();
}

const onEach = (finish) => (works) => Promise.all(works.map(finish));

/** Each has the tasks of its issues, and says how they are merged. A `file` alone leaves the changelog as it is. */
const STORIES = [
  { tasks: ["note"], asksForMore: true, finish: onEach(approve) },
  { tasks: ["red", "blue"], finish: onEach(approve) },
  { tasks: ["cat", "dog"], finish: landRepaired },
  { tasks: ["note"], finish: onEach(land) },
  { tasks: ["file"], finish: onEach(pressMerge) },
  { tasks: ["note"], finish: onEach(approve) },
  { tasks: ["red", "blue"], finish: landRepaired },
  { tasks: ["file"], asksForMore: true, finish: onEach(pressMerge) },
  { tasks: ["cat", "dog"], finish: onEach(approve) },
  { tasks: ["note"], asksForMore: true, finish: onEach(land) },
  { tasks: ["note"], finish: onEach(approve) },
];

/** As many stories as it takes to have that many issues. */
export function planStories(issues) {
  const stories = [];
  for (let count = 0; count < issues; count += stories.at(-1).tasks.length)
    stories.push({ ...STORIES[stories.length % STORIES.length], id: stories.length });
  return stories;
}

/** Takes a story's issues from their label to their merge. Nothing of a pair lands before both have their PR. */
export async function playStory(repo, { id, tasks, asksForMore, finish }, inTurn) {
  const works = await Promise.all(tasks.map((task) => openPull(repo, task, id)));
  if (asksForMore) await askForMore(works[0], inTurn);
  await finish(works);
  for (const work of works) await work.shows(/: settled\.\*\* Its pull request was merged/);
  return works;
}
