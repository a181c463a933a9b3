import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { openBatchPull, waitForCheck } from "./batches.js";

const PASSES = "Tests pass when merged";
const fetchBase = async (pull) => (await pull.get()).base.ref;

/** Unlike `openAgentPull`, it does not wait for a review that a repair may forestall. */
async function openPull(repo, title, command) {
  const issue = await repo.labelIssue(title);
  await (await issue.turn()).does(command);
  return { issue, pull: await issue.pull() };
}

test("four PRs on one line cost three repairs, though they share a changelog and land meanwhile", async ({
  newRepo,
}) => {
  const files = { colours: "grey\n", "CHANGELOG.md": "# Changes\n" };
  const repo = await newRepo({ config: { together: {} }, files });
  const add = (name) =>
    openPull(repo, `Be ${name}`, `echo ${name} > colours; echo - ${name} >> CHANGELOG.md`);
  const red = await add("red");
  await repo.push({ "CHANGELOG.md": "# Changes\n- by hand\n" });
  const [blue, green, pink] = [await add("blue"), await add("green"), await add("pink")];

  const first = await blue.issue.turn();
  expect(first.prompt).toContain("These conflict: colours.");
  expect(first.prompt).toContain("`CHANGELOG.md` (both additions kept)");
  await green.pull.shows(`Its repair waits until #${blue.pull.number} has been repaired`);
  await pink.pull.shows(`Its repair waits until #${green.pull.number} has been repaired`);

  // The PR below gets a merge commit, and is squashed, during the repair.
  const before = await red.pull.head();
  expect(await red.pull.ask("/sync")).toContain(
    "Settled the conflicts in `CHANGELOG.md` (both additions kept).",
  );
  await expect.poll(red.pull.head).not.toBe(before);
  await red.pull.merge("squash");
  await red.issue.reaches("settled");
  await first.does("echo red blue > colours");

  const second = await green.issue.turn();
  expect(second.prompt).toContain(`Pull request #${blue.pull.number} has been merged into your files`);
  await second.does("echo red blue green > colours");
  await (await pink.issue.turn()).does("echo red blue green pink > colours");
  await waitForCheck(pink.pull, PASSES);
  expect(await Promise.all([blue, green, pink].map(({ pull }) => fetchBase(pull)))).toEqual([
    "main",
    await blue.pull.branch(),
    await green.pull.branch(),
  ]);

  const stacked = await pink.pull.head();
  await blue.pull.merge("squash");
  await expect.poll(pink.pull.head).not.toBe(stacked);
  await waitForCheck(pink.pull, PASSES);
  expect(await fetchBase(green.pull)).toBe("main");
  expect(await pink.pull.file("CHANGELOG.md")).toBe("# Changes\n- by hand\n- red\n- blue\n- green\n- pink\n");
  expect(repo.turns()).toHaveLength(4 + 3);
});

test("a failure that is gone when its repair begins costs no run, and the head keeps its repair", async ({
  newRepo,
}) => {
  const verify = "! (test -e two && grep clash one)";
  const repo = await newRepo({ config: { verify, together: {} } });
  const older = await openBatchPull(repo, "older", { one: "clash\n" });
  const { issue, pull } = await openPull(repo, "Add two", "touch two");
  const head = await pull.head();
  const { withRedis, github } = repo.testbed;
  const read = (redis) => redis.hget(`coppice:issue:${repo.id}/${issue.number}`, "json");
  const isQueued = async () => JSON.parse(await withRedis(read)).threads[0].queue.length > 0;
  // The repair asks for the PR's reviews, and then fetches the other side.
  const stop = github.intercept(async ({ path }, serve) => {
    if (path !== "/graphql" || !(await isQueued())) return serve();
    stop();
    await older.push({ one: "peace\n" });
    return serve();
  });

  await waitForCheck(pull, PASSES);
  await pull.reaches("in-review");
  expect([await pull.head(), await fetchBase(pull), repo.turns().length]).toEqual([head, "main", 1]);

  await older.push({ one: "clash again\n" });
  const repair = await issue.turn();
  expect(repair.prompt).toContain("clash again");
  await repair.does("mv two three");
  await expect.poll(() => fetchBase(pull)).toBe("older");
});

test("when a merge that was settled fails the checks, the agent is told what was settled", async ({
  newRepo,
}) => {
  const verify = 'test "$(wc -l < list.txt)" -lt 3 || { echo too long; exit 1; }';
  const repo = await newRepo({ config: { verify }, files: { "list.txt": "first\n" } });
  const { issue, pull } = await repo.openAgentPull("Add mine", "echo mine >> list.txt");
  await repo.push({ "list.txt": "first\nyours\n" });

  expect(await pull.ask("/sync")).toContain("with no agent. Settled the conflicts in `list.txt`");
  const fix = await issue.turn();
  expect(fix.prompt).toMatch(/`list.txt` \(both additions kept\) were settled[^]*too long/);
  expect(await fix.sh("cat list.txt")).toBe("first\nyours\nmine");
  await fix.does("printf 'first\\nyours and mine\\n' > list.txt");
  await expect.poll(() => pull.file("list.txt")).toBe("first\nyours and mine\n");
});

test("with `land.auto`, an approved PR that cannot land is repaired, and lands on a new approval", async ({
  newRepo,
}) => {
  const config = { verify: "true", together: {}, land: { auto: "approved" } };
  const repo = await newRepo({
    config: { ...config, autofix: { together: false } },
    files: { colour: "grey\n" },
  });
  const { issue, pull } = await repo.openAgentPull("Be red", "echo red > colour");
  await repo.push({ colour: "blue\n" });
  await pull.review({ event: "APPROVE" });
  expect(await pull.reply()).toContain("conflicts");
  await repo.push({ ".github/coppice.yml": JSON.stringify(config) });

  await (await issue.turn()).does("echo purple > colour");
  await waitForCheck(pull, PASSES);
  await repo.testbed.idle();
  expect(await repo.file("colour")).toBe("blue\n");
  await pull.review({ event: "APPROVE" });
  await issue.reaches("settled");
  expect([await repo.file("colour"), repo.turns().length]).toEqual(["purple\n", 2]);
});

test("a changelog is settled with a person's push, and stays so when the agent resets a merge", async ({
  newRepo,
}) => {
  const repo = await newRepo({ files: { colour: "grey\n", "CHANGELOG.md": "# C\n" } });
  const { issue, pull } = await repo.openAgentPull("Be red", "echo red > colour");
  await pull.comment("/agent Add to the changelog");
  const more = await issue.turn();
  await pull.push({ "CHANGELOG.md": "# C\n- person\n" });
  await more.does("echo - agent >> CHANGELOG.md");
  expect(await pull.reply()).toContain("pushed");
  expect(await pull.file("CHANGELOG.md")).toBe("# C\n- person\n- agent\n");
  await repo.push({ "CHANGELOG.md": "# C\n- main\n", colour: "blue\n" });
  await pull.comment("/sync");
  const merge = await issue.turn();
  expect(await merge.sh("git status --short")).toBe("M  CHANGELOG.md\nUU colour");
  await merge.does("git reset -q; echo purple > colour");
  expect(await pull.reply()).toContain("pushed");
  expect(await pull.file("CHANGELOG.md")).toBe("# C\n- main\n- person\n- agent\n");
  expect(await pull.file("colour")).toBe("purple\n");
});
