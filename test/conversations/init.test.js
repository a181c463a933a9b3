import { expect } from "vitest";
import { test } from "../support/fixtures.js";

const PATH = ".github/coppice.yml";
const FILES = { "sum.test.js": `require("node:test")("adds", () => require("./built.js"));\n` };
const WORKS = "setup: touch built.js\nverify: node --test\n";
const write = (text) => `mkdir -p .github; rm -f ${PATH}; cat > ${PATH} <<'END'\n${text}END\n`;

test("after a failed setup, only a config that keeps the rules and passes gets a PR, and the issue stays open", async ({
  newRepo,
}) => {
  const rest = "autofix: { rounds: 4 }\ntogether: { enabled: false }\n";
  const repo = await newRepo({
    config: `${rest}setup: echo No compiler; exit 3\nverify: node --test\n`,
    files: FILES,
  });
  const issue = await repo.labelIssue("Export CSV");
  expect(await issue.reply()).toContain("so the agent did not start");

  await issue.comment("/init The tests need built.js");
  const { prompt } = await answer(`${write(rest + WORKS)}touch notes.txt`);
  expect(prompt).toMatch(/exit code 3:[^]*No compiler[^]*The last failure on this issue[^]*need built\.js/);
  expect(prompt).not.toContain("Export CSV");

  async function answer(command, summary) {
    const turn = await issue.turn("b");
    await turn.does(command, summary);
    return turn;
  }
  const link = await answer(`rm notes.txt; ln -sf ../README.md ${PATH}`);
  expect(link.prompt).toMatch(/Only \.github\/coppice\.yml may change.*\nnotes\.txt/);
  expect((await answer(write(`${rest}verify: none\n`))).prompt).toContain("must be a file, and not a link");
  expect((await answer(write(`${rest}verify: "true"\n`))).prompt).toContain(
    "With verify: none, nothing runs",
  );
  expect((await answer(write(`${rest}verify: [\n`))).prompt).toContain("no known test runner ran a test");
  expect(await issue.reply()).toMatch(/`1-b` needs you\. Its config does not pass[^]*coppice\.yml:\d+: /);
  expect([await repo.pulls(), Object.keys(await repo.branches())]).toEqual([[], ["main"]]);

  await issue.comment("/init Close the list");
  await answer(write(rest + WORKS), "Title: Build before testing\n\nCloses #1");
  const pull = await issue.pull("b");
  expect(await issue.reply()).toContain("The new config passes, and waits for a maintainer to accept it");
  expect((await pull.commits()).map(({ commit }) => commit.message.split("\n")[0])).toEqual([
    "Build before testing",
  ]);
  expect((await pull.check()).conclusion).toBe("action_required");
  const { body, draft } = await pull.get();
  expect([draft, /weaken|no test shows/i.test(body)]).toEqual([false, false]);
  expect(body).toMatch(/Asked for in #1\.[^]*`node --test` \| passed \(1 test\)/);

  expect(await pull.ask("/accept")).toContain("Accepted commit");
  await pull.shows("Merging this pull request finishes it");
  expect((await pull.check()).conclusion).toBe("success");
  await pull.merge();
  await issue.reaches("settled", "1-b");
  await repo.testbed.idle();
  expect((await issue.get()).state).toBe("open");

  await issue.comment("/retry");
  await (await issue.turn("a")).does(`echo '# Mine' >> ${PATH}`);
  expect(await issue.reply()).toContain(`\`${PATH}\` is protected`);
});

test("checks that pass as they are need no agent", async ({ newRepo }) => {
  const repo = await newRepo({ config: WORKS, files: FILES });
  const issue = await repo.openIssue("Set up");
  expect(await issue.ask("/init")).toMatch(/no agent was started[^]*`node --test` \| passed \(1 test\)/);
  await issue.reaches("settled");
});

test("a mistake in the config stops it only if it is in a key that the agent may not change", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: "verify: [a: b: c\nconcurrency: many\n", files: FILES });
  const issue = await repo.openIssue("Set up");
  expect(await issue.ask("/init")).toMatch(/an agent may change only those[^]*coppice\.yml:2: .*concurrency/);

  const rest = "concurrency: 2\nbase: develop\n";
  await repo.push({ [PATH]: `verify: [a: b: c\n${rest}` });
  await issue.comment("/retry");
  const turn = await issue.turn();
  expect(turn.prompt).toMatch(/The config was refused:[^]*coppice\.yml:1: /);
  await turn.does(write(WORKS + rest));
  const pull = await issue.pull();
  expect((await pull.get()).base.ref).toBe("main");
  expect(await issue.reply()).toContain("Run 1 pushed");

  // A person may change any key, and the new commit is replayed.
  await pull.reaches("in-review");
  await pull.push({ [PATH]: `${WORKS}concurrency: 3\n` });
  expect((await pull.check()).output.title).toBe(
    "The new config passes, and waits for a maintainer to accept it",
  );
});
