import { describe, expect } from "vitest";
import { test } from "../support/fixtures.js";
import { nodes } from "../text/markdown.js";

const autofix = { rounds: 0 };
const NOT_BROKEN = "! cat broken 2>/dev/null";

/** What a reviewer sees of a PR. */
async function fetchPullView(pull) {
  const [{ draft, body }, { conclusion, output }] = [await pull.get(), await pull.check()];
  return { draft, body, conclusion, ...output };
}

describe("a failing check", () => {
  test("opens a draft with the step and its log, and a person's fix marks it ready", async ({ newRepo }) => {
    const repo = await newRepo({ config: { verify: [NOT_BROKEN, "test -s README.md"], autofix } });
    const { issue, pull } = await repo.openAgentPull("Add a greeting", "echo 'expected 1, got 2' > broken");

    const failed = await fetchPullView(pull);
    expect(failed).toMatchObject({ draft: true, conclusion: "failure", title: "Checks failed" });
    expect(failed.body).toContain(`| \`${NOT_BROKEN}\` | **failed** (exit code 1) |`);
    expect(failed.body).toContain("| `test -s README.md` | passed |");
    expect(failed.body).toContain("expected 1, got 2");
    expect(failed.text).toContain("expected 1, got 2");
    await issue.shows("Checks failed. #2 has the log. `/retry`");

    const fix = await pull.push({ broken: null, "greeting.txt": "hello\n" });
    await issue.shows("Checks pass. Merge #2 to finish");
    const fixed = await fetchPullView(pull);
    expect(fixed).toMatchObject({ draft: false, conclusion: "success" });
    expect(fixed.body).toContain(`clean checkout of ${fix.slice(0, 7)}`);
    expect(fixed.body).not.toContain("expected 1, got 2");
    expect(await pull.head()).toBe(fix);
  });

  test("opens a plain PR in a private repository that has no drafts", async ({ newRepo }) => {
    const repo = await newRepo({ private: true, config: { autofix } });
    const { pull } = await repo.openAgentPull("Add a greeting", "touch broken");

    expect(await fetchPullView(pull)).toMatchObject({ draft: false, conclusion: "failure" });
  });

  test("is blamed on the base when the base fails it too, and no agent is sent to fix it", async ({
    newRepo,
  }) => {
    const repo = await newRepo({ files: { broken: "" } });
    const { issue, pull } = await repo.openAgentPull();

    const seen = await fetchPullView(pull);
    expect(seen).toMatchObject({ conclusion: "action_required", title: "Checks fail on the base too" });
    expect(seen.body).toContain("| `test ! -e broken` | fails on the base too (exit code 1) |");
    expect(seen.body).toContain(`the base (${(await repo.tip()).slice(0, 7)})`);
    expect(await issue.reaches("in-review")).toContain("in 1 run");
  });
});

describe("a check never passes falsely", () => {
  test("with `verify: none`, or no test command to be found", async ({ newRepo }) => {
    const cases = [
      [{ verify: "none" }, "has `verify: none`"],
      [null, "Coppice found no test command. Name one under `verify`"],
    ];
    await Promise.all(
      cases.map(async ([config, why]) => {
        const { pull } = await (await newRepo({ config })).openAgentPull();
        const seen = await fetchPullView(pull);
        expect(seen).toMatchObject({ draft: false, conclusion: "action_required", title: "Not verified" });
        expect(seen.summary).toContain(why);
        expect(seen.body).toContain(why);
      }),
    );
  });

  test("from an ignored file that the agent made, or from its own coppice.yml", async ({ newRepo }) => {
    const verify = "sh test.sh";
    const files = { ".gitignore": "local.sh\n", "test.sh": "true\n" };
    const repo = await newRepo({ config: { verify, autofix, push: { protected: [] } }, files });
    const results = await Promise.all([
      repo.openAgentPull("Use a local file", `echo true > local.sh; echo 'sh local.sh' > test.sh; ${verify}`),
      repo.openAgentPull(
        "Drop the check",
        `echo false > test.sh; echo "verify: 'true'" > .github/coppice.yml`,
      ),
    ]);

    expect(await Promise.all(results.map(({ pull }) => pull.files()))).toEqual([
      ["test.sh"],
      [".github/coppice.yml", "test.sh"],
    ]);
    for (const { pull } of results) {
      const seen = await fetchPullView(pull);
      expect(seen).toMatchObject({ draft: true, conclusion: "failure" });
      expect(seen.body).toContain("| `sh test.sh` | **failed**");
    }
  });
});

describe("setup and config", () => {
  test("setup runs once for several threads, and again when the base has changed", async ({ newRepo }) => {
    const repo = await newRepo({ config: { setup: "cat /proc/sys/kernel/random/uuid > installed" } });
    const readSetupId = async (title) => (await (await repo.labelIssue(title)).turn()).sh("cat installed");

    const [first, second] = await Promise.all(["One", "Two"].map(readSetupId));
    expect(first).toMatch(/^[\da-f-]{36}$/);
    expect(second).toBe(first);

    await repo.push({ "input.txt": "new\n" });
    expect(await readSetupId("Three")).not.toBe(first);
  });

  test("a failing setup is reported with its log, and no agent starts", async ({ newRepo }) => {
    const repo = await newRepo({
      config: { setup: "sh install.sh" },
      files: { "install.sh": "echo No compiler >&2; exit 3\n" },
    });
    const issue = await repo.labelIssue("Add a greeting");

    const reply = await issue.reply();
    expect(reply).toMatch(/^@maintainer .*The setup command `sh install.sh` ended with exit code 3/);
    expect(reply).toContain("No compiler");
    await issue.reaches("failed");
    expect(repo.turns()).toEqual([]);
  });

  test("a mistake is given with file, line, key and nearest key, and nothing starts", async ({
    newRepo,
    testbed,
  }) => {
    const repo = await newRepo({ config: "label: robot\nverfy: npm test\nautofix:\n  round: 1\n" });
    const other = await repo.labelIssue("Not for Coppice", { label: "bug" });
    const issue = await repo.openIssue("Add a greeting", { labels: ["robot"] });

    const reply = await issue.reply();
    expect(reply).toContain(".github/coppice.yml:2: `verfy` is not a known key. Did you mean `verify`?");
    expect(reply).toContain(
      ".github/coppice.yml:4: `autofix.round` is not a known key. Did you mean `rounds`?",
    );
    await testbed.idle();
    expect(await issue.comments()).toHaveLength(1);
    expect(await other.comments()).toEqual([]);

    await repo.push({ ".github/coppice.yml": "label: robot\nverify: npm test\n" });
    await issue.unlabel("robot");
    await issue.label("robot");
    expect((await issue.turn()).prompt).toContain("- `npm test`");
  });
});

describe("what the agent writes", () => {
  test("is cut with a note when the summary, the log and the files are too many for GitHub", async ({
    newRepo,
  }) => {
    const repo = await newRepo({ config: { verify: NOT_BROKEN, autofix } });
    const issue = await repo.labelIssue("Add many files");
    const turn = await issue.turn();
    await turn.does(
      "for n in $(seq 129); do echo $n > file-$n.txt; done; (seq 50000; echo 'The last line') > broken",
      `In short: files.\n${"A line of the summary 🎉\n".repeat(4000)}`,
    );

    const pull = await issue.pull();
    const seen = await fetchPullView(pull);
    expect(await pull.files()).toHaveLength(130);
    expect(seen.body).toMatch(/^Closes #1$/m);
    expect(seen.body).toContain("- and 30 more files");
    expect(seen.body).toMatch(/A line of the summary 🎉[^]*bytes cut[^]*### Changed files/);
    for (const text of [seen.body, seen.text]) {
      expect(text).toMatch(/\[\d+ bytes cut …\][^[]*The last line/);
      expect(Buffer.byteLength(text)).toBeLessThan(65_536);
    }
    expect(seen.body.includes("> In short: files."), "the summary's first line").toBe(true);
  });

  test("pings no one, closes no other issue and fires no command", async ({ repo, testbed }) => {
    const unrelated = await repo.openIssue("Another problem");
    const text = `Thanks @triager and @some-org/team.\n\nFixes #1, closes ${repo.name}#1\n\n/retry\n`;
    const issues = [await repo.labelIssue("Squashed, fixes #1"), await repo.labelIssue("Rebased")];
    const pulls = await Promise.all(
      issues.map(async (issue) => {
        const commit = `echo a > a${issue.number}; git add .; git commit -m 'Resolves #1' -m '${text}'`;
        await (await issue.turn()).does(`${commit}; echo b > b${issue.number}`, text);
        return issue.pull();
      }),
    );

    for (const pull of pulls) {
      await pull.reaches("in-review");
      const prose = nodes((await pull.get()).body).filter(({ type }) => type === "text");
      const messages = (await pull.commits()).map(({ commit }) => commit.message);
      expect(messages).toHaveLength(2);
      for (const written of [prose.map(({ value }) => value).join(" "), ...messages]) {
        expect(written).toContain("Thanks");
        expect(written).not.toMatch(/@[a-z]/i);
      }
    }
    await pulls[0].merge("squash");
    await pulls[1].merge("rebase");
    for (const issue of issues) await issue.reaches("settled");
    await testbed.idle();
    expect((await unrelated.get()).state).toBe("open");
    expect(repo.turns()).toHaveLength(2);
  });
});

test("with `verify: ci`, the named checks give the verdict once all have ended", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({
    config: { verify: "ci", checks: ["unit", "lint"], autofix: { rounds: 0 } },
  });
  const { pull } = await repo.openAgentPull();
  const report = async (name, conclusion) => {
    await repo.as("bot").rest.checks.create({
      ...repo.at,
      name,
      head_sha: await pull.head(),
      status: "completed",
      conclusion,
    });
    await testbed.idle();
    return (await pull.check()).conclusion;
  };
  expect(await report("unit", "success")).toBe("action_required");
  expect(await report("lint", "cancelled")).toBe("action_required");
  expect(await report("lint", "failure")).toBe("failure");
  expect(await report("lint", "success")).toBe("success");
  expect((await pull.get()).body).toContain("Run by CI on");
});

test("once `verify` is set, a /retry that changes nothing checks the head", async ({ newRepo }) => {
  const repo = await newRepo({ config: null });
  const { issue, pull } = await repo.openAgentPull();
  await repo.push({ ".github/coppice.yml": "verify: test -s greeting.txt\n" });
  await pull.comment("/retry");
  await (await issue.turn()).finish();
  expect(await pull.reply()).toContain("changed no files");
  expect((await pull.check()).conclusion).toBe("success");
});
