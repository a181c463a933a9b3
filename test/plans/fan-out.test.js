import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { planBlock, callTool } from "../support/agent-tools.js";

const PARTS = ["dates", "money", "text", "urls"];
const tasks = [
  { id: "contract", do: "Define the interface.", done: "It is written down.", owns: ["utils/contract.txt"] },
  ...PARTS.map((id) => ({
    id,
    do: `Move the ${id} helpers. Keep their names.`,
    done: `utils/${id} has them.`,
    owns: [`utils/${id}/**`],
    after: ["contract"],
  })),
];

test("utils/ is split four ways behind a contract; one agent leaves its paths, one asks, and it lands as one tree", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    config: {
      together: {},
      verify:
        'for part in utils/*/; do test ! -d "$part" || cmp utils/contract.txt "$part/index.txt" || exit 1; done',
      land: { method: "squash" },
    },
    files: { "utils/all.txt": "everything\n" },
  });
  const issue = await repo.labelIssue("Split utils/", { label: "agent:plan" });
  const planner = await issue.turn();
  await planner.finish(
    planBlock({
      tasks: tasks.map((task) => (task.id === "urls" ? { ...task, owns: ["utils/*/index.txt"] } : task)),
    }),
  );
  const again = await issue.turn();
  expect(again.prompt).toContain(
    "Tasks `dates` (`utils/dates/**`) and `urls` (`utils/*/index.txt`) can own the same path.",
  );
  await again.finish(`The four share one interface.\n\n${planBlock({ tasks })}`);

  const posted = await issue.reply();
  expect(posted).toContain(
    "| `dates` | Move the dates helpers. Keep their names. | utils/dates has them. | `utils/dates/**` | `contract` |",
  );
  expect(posted).toMatch(/```mermaid\nflowchart LR\n[^`]*t0 --> t4\n```\n\n`\/plan go` starts it/);
  await issue.reaches("needs-you");
  expect(await issue.ask("/plan go")).toBe("Started `1-b`, `1-c`, `1-d`, `1-e`, `1-f`.");

  expect(await issue.reaches("blocked", "1-f")).toContain("It comes after `contract`");
  await (await issue.turn("b")).does("echo v1 > utils/contract.txt");
  const contract = await issue.pull("b");
  const [dates, money, text, urls] = await Promise.all(
    ["c", "d", "e", "f"].map((letter) => issue.turn(letter)),
  );
  for (const turn of [dates, money, text, urls])
    expect(turn.prompt).toContain(`at commit ${await contract.head()}`);
  expect(dates.prompt).toContain("- money (thread 1-d): Move the money helpers. It owns utils/money/**.");

  const move = (name) => `mkdir -p utils/${name}; cp utils/contract.txt utils/${name}/index.txt`;
  await callTool(text, "ask", { question: "Keep the old names?" });
  await Promise.all([
    dates.does(move("dates")),
    money.does(`${move("money")}; rm utils/all.txt`),
    text.finish(),
    urls.does(move("urls")),
  ]);
  const sentBack = await issue.turn("d");
  expect(sentBack.prompt).toMatch(/You changed files that your task does not own\.[^]*- utils\/all\.txt/);
  await sentBack.does("git checkout HEAD~ utils/all.txt");
  expect(await issue.reply()).toMatch(/Thread `1-e` needs you[^]*> Keep the old names\?/);
  await issue.comment("/agent 1-e Yes.");
  await (await issue.turn("e")).does(move("text"));
  expect(await issue.reply()).toContain("Run 2 pushed");

  for (const [index, letter] of ["c", "d", "e", "f"].entries()) {
    const pull = await issue.pull(letter);
    expect(await pull.get()).toMatchObject({
      title: `Move the ${PARTS[index]} helpers`,
      draft: false,
      base: { ref: await contract.branch() },
      body: expect.stringMatching(/\n\nPart of #1\n/),
    });
    expect(await pull.files()).toEqual([`utils/${PARTS[index]}/index.txt`]);
  }
  await issue.shows(/(\| in-review \| #\d.*\n?.*){5}/);
  expect(await issue.ask("/land 1-b all")).toMatch(/^Landing/);
  const landed = await issue.reply();
  await issue.shows("Plan: 5 of 5 tasks landed.");
  await expect.poll(async () => (await issue.get()).state).toBe("closed");
  await repo.git("fetch", "origin", "main");
  expect(landed).toContain(await repo.git("rev-parse", "FETCH_HEAD"));
  expect((await repo.git("ls-tree", "-r", "--name-only", "FETCH_HEAD", "utils")).split("\n")).toEqual([
    "utils/all.txt",
    "utils/contract.txt",
    ...PARTS.map((name) => `utils/${name}/index.txt`),
  ]);
});

test("a written plan needs no approval, and a task after two others holds both, also through squash merges", async ({
  repo,
}) => {
  const body = planBlock({
    tasks: [
      { id: "left", do: "Left", owns: "left" },
      { id: "right", do: "Right", owns: "right", harness: "second" },
      { id: "join", do: "Join", owns: ["joined.txt", "right/draft.txt"], after: ["left", "right"] },
    ],
  });
  const issue = await repo.labelIssue("Two sides", {
    body: `Please:\r\n\r\n${body.replaceAll("\n", "\r\n")}`,
  });
  const [left, right] = [await issue.turn("a"), await issue.turn("b")];
  expect([left.harness, right.harness]).toEqual(["first", "second"]);
  await left.does("mkdir left; echo l > left/a.txt");
  await right.does("mkdir right; echo r > right/b.txt; echo d > right/draft.txt");
  await (await issue.turn("c")).does("cat left/a.txt right/b.txt > joined.txt; rm right/draft.txt");
  const [first, second, join] = [await issue.pull("a"), await issue.pull("b"), await issue.pull("c")];
  expect((await join.check()).conclusion).toBe("success");
  const fetchBase = async () => (await join.get()).base.ref;
  expect(await fetchBase()).toBe(await first.branch());
  for (const where of [join, issue])
    await where.shows(`| Stacked on | #${first.number} |\n| Also builds on | #${second.number} |`);

  await first.merge("squash");
  await expect.poll(fetchBase).toBe(await second.branch());
  await issue.reaches("in-review", "1-c");
  await second.merge("squash");
  await expect.poll(fetchBase).toBe("main");
  await expect.poll(join.files, { interval: 250 }).toEqual(["joined.txt", "right/draft.txt"]);
  await issue.reaches("in-review", "1-c");
  expect((await join.check()).conclusion).toBe("success");
  expect((await join.get()).body).not.toMatch(/Stacked on|builds on/);
  expect((await issue.get()).state).toBe("open");
  await join.merge("squash");
  await expect.poll(async () => (await issue.get()).state).toBe("closed");
  expect([await repo.file("joined.txt"), await repo.file("right/draft.txt")]).toEqual(["l\nr\n", undefined]);
});

test("changes that stay outside a task's paths make a draft with a failing check, until a person accepts them", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { plan: { shared: ["*.lock"] } } });
  const issue = await repo.labelIssue("Keep to the paths", {
    body: planBlock({ tasks: [{ id: "a", do: "Write", owns: ["a.txt"] }] }),
  });
  await (await issue.turn()).does("touch a.txt deps.lock; git mv README.md README.txt");
  await (await issue.turn()).finish("The rename is needed.");
  const pull = await issue.pull();
  expect((await pull.get()).draft).toBe(true);
  expect(await pull.check()).toMatchObject({
    conclusion: "failure",
    output: {
      summary: expect.stringContaining("outside the task's paths are changed:** `README.txt`, `README.md`."),
    },
  });
  await pull.reaches("in-review");
  expect(await pull.ask("/plan own README.*")).toBe("Task `a` now also owns `README.*`.");
  await expect.poll(async () => (await pull.get()).draft).toBe(false);

  const theirs = await pull.push({ "theirs.txt": "a person's\n" });
  expect(await pull.check()).toMatchObject({ head_sha: theirs, conclusion: "success" });
  await repo.testbed.idle();
  await pull.comment("/agent more");
  await (await issue.turn()).does("touch again.txt");
  expect(await pull.reply()).toContain("Changes files that its task does not own");
  expect((await pull.check()).output.summary).toContain("changed:** `again.txt`.");
  expect((await pull.get()).draft).toBe(true);
});

test("sub-issues are tasks in the order of their dependencies, also when the first lands while the next works", async ({
  repo,
}) => {
  const [parent, one, two, dropped] = [
    await repo.openIssue("Parent"),
    await repo.openIssue("One"),
    await repo.openIssue("Two", { body: "The second step." }),
    await repo.openIssue("Three", { body: "Depends on #3" }),
  ];
  for (const child of [one, two, dropped]) await parent.addSubIssue(child);
  await two.blockBy(one);
  await parent.label();
  await parent.reaches("blocked", "1-c");
  await dropped.close();
  await parent.reaches("settled", "1-c");

  await (await parent.turn("a")).does("echo 1 > one.txt; echo scrap > scrap.txt");
  const second = await parent.turn("b");
  expect(second.prompt).toContain("The second step.");
  const first = await parent.pull("a");
  expect((await first.get()).body).toContain("Part of #1\n\nCloses #2");
  await first.merge("squash");
  await expect.poll(async () => Object.keys(await repo.branches())).toEqual(["main"]);
  await second.does("cp one.txt two.txt; rm scrap.txt");
  const next = await parent.pull("b");
  expect((await next.get()).base.ref).toBe("main");
  expect(await next.files()).toEqual(["scrap.txt", "two.txt"]);
  expect([(await one.get()).state, (await parent.get()).state]).toEqual(["closed", "open"]);
});

test("a label on a sub-issue that is a task already starts no second agent", async ({ repo }) => {
  const [parent, child] = [await repo.openIssue("Parent"), await repo.openIssue("Child")];
  await parent.addSubIssue(child);
  await parent.label();
  const turn = await parent.turn("a");
  await child.label();
  expect(await child.reply()).toContain("this issue is a task of #1 already");
  await turn.does("echo 1 > one.txt");
  await parent.pull("a");
  expect(Object.keys(await repo.branches())).toEqual([expect.stringContaining("coppice/1-a"), "main"]);
});

test("`blocked by` and `Depends on` hold a thread until both are closed", async ({ repo }) => {
  const [one, two] = [await repo.openIssue("One"), await repo.openIssue("Two")];
  const issue = await repo.openIssue("Later", {
    body: "Depends on #2\n\n> Depends on #1, they said\n\n`Depends on #99`",
  });
  await issue.blockBy(one);
  await issue.label();
  expect(await issue.reaches("blocked")).toContain(
    "It depends on #1, #2, and starts when they are closed. `/resume`",
  );
  await one.close();
  await issue.shows("It depends on #2, and");
  expect(repo.untakenTurns()).toEqual([]);
  await two.close();
  await issue.turn();
});

test("a server with no sub-issues or dependencies still gets its pull request", async ({
  repo,
  testbed,
  onTestFinished,
}) => {
  onTestFinished(testbed.github.disableRelations());
  const { pull } = await repo.openAgentPull();
  expect((await pull.check()).conclusion).toBe("success");
});
