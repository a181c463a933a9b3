import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test, standaloneTest } from "../support/fixtures.js";
import { stackOn } from "../together/pulls.js";

const TEMPLATE = `<!-- Tell us why. -->\r\n## Why\r\n\r\n## Checklist\r\n\r\n- [ ] Tests added\r\n- [ ] Docs updated\r\n`;
const SIGNED_OFF = "\n\nSigned-off-by: maintainer <maintainer@example.com>";

standaloneTest(
  "a repository with a sign-off rule, a style and a template gets signed commits and a PR that satisfy them",
  async ({ newTestbed }) => {
    const testbed = await newTestbed();
    const key = join(testbed.folder, "signing-key");
    await testbed.configure({ signing: { key, committer: "Operator <operator@example.com>" } });
    const refused = testbed.run(["start"]);
    expect([await refused.ended, refused.stderr]).toEqual([
      2,
      expect.stringContaining("`signing.key` in server.yml cannot sign"),
    ]);
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
    await testbed.start();

    const repo = await testbed.repository({
      config: null,
      files: { ".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE },
    });
    for (const message of ["feat(csv): add export", "fix: quote commas", "docs: explain export"])
      await repo.push({}, { message: message + SIGNED_OFF });
    const issue = await repo.labelIssue("Exports are slow");
    const turn = await issue.turn();
    expect(turn.prompt).toMatch(
      /Conventional Commits[^]*- feat\(csv\): add export[^]*<!-- Tell us why\. -->\n## Why/,
    );
    await turn.does(
      "echo 1 > one.txt; git add one.txt; git commit -qs -m 'Add a first file.'; echo 2 > two.txt",
      "Title: perf(csv): stream the rows\n\n<!-- Tell us why. -->\n## Why\n\nAsk @maintainer. Fixes #7\n/lgtm\n\n## Checklist\n\n- [x] Tests added\n- [ ] Docs updated",
    );
    const pull = await issue.pull();
    await pull.reaches("in-review");
    const { title, body, assignees } = await pull.get();
    expect([title, assignees.map(({ login }) => login)]).toEqual([
      "perf(csv): stream the rows",
      ["maintainer"],
    ]);
    expect(body).toMatch(
      /^## Why\n\nAsk @\u2060maintainer\. F\u2060ixes #7\n\u2060\/lgtm\n\n## Checklist\n\n- \[x\] Tests added\n- \[ \] Docs updated\n\n<!--.*-->\nCloses #1\n\n### Changed files/,
    );

    await repo.as().rest.pulls.update({
      ...repo.at,
      pull_number: pull.number,
      body: body.replace("[ ] Docs", "[x] Docs"),
    });
    const base = await repo.push({ "other.txt": "other\n" }, { message: `chore: add a file${SIGNED_OFF}` });
    const before = await pull.head();
    expect(await pull.ask("/sync")).toContain("Merged `main`");
    await pull.until("the merge", async () => (await pull.head()) !== before);
    await testbed.idle();
    expect((await pull.get()).body).toContain("- [x] Docs updated");

    const signers = join(testbed.folder, "signers");
    writeFileSync(signers, `operator@example.com ${readFileSync(`${key}.pub`, "utf8")}`);
    await repo.git("fetch", "origin", await pull.branch());
    const format = "--format=%s|%G?|%cn|%an <%ae>|%(trailers:key=Signed-off-by,valueonly,separator=+)";
    const log = await repo.git(
      "-c",
      `gpg.ssh.allowedSignersFile=${signers}`,
      "log",
      "--reverse",
      "--topo-order",
      format,
      `${base}..FETCH_HEAD`,
    );
    const commits = log.split("\n").map((line) => line.split("|"));
    expect(commits.map(([subject]) => subject)).toEqual([
      "chore: add a first file",
      "perf(csv): stream the rows",
      "chore: merge main into coppice/1-a-exports-are-slow",
    ]);
    for (const [, signature, committer, author, signOff] of commits)
      expect([signature, committer, signOff]).toEqual(["G", "Operator", author]);
  },
);

test("a restack and an integration PR are signed off, and that PR gets the assignee, labels and reviewers", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    config: {
      together: {},
      land: { as: "integration" },
      commits: { author: "Build Bot <bot@example.com>", "sign-off": true },
      "pull-requests": { labels: "automated", reviewers: ["triager"] },
    },
  });
  const bottom = await repo.openAgentPull("Lay the ground", "touch ground");
  const top = await stackOn(repo, bottom.pull, "Add the roof", "touch roof");
  await repo.openAgentPull("Add the shed", "touch shed");
  await bottom.pull.merge("squash");
  await expect.poll(async () => (await top.pull.get()).base.ref, { interval: 250 }).toBe("main");
  await repo.testbed.idle();
  const base = await repo.tip();

  expect(await top.pull.ask("/land all")).toContain("as one integration PR");
  expect(await top.pull.reply()).toContain("Landed #4 and #6.");
  const integration = await repo.pull(7).get();
  expect(integration).toMatchObject({
    assignees: [{ login: "maintainer" }],
    labels: [{ name: "automated" }],
    requested_reviewers: [{ login: "triager" }],
  });

  await repo.git("fetch", "origin", "refs/pull/7/head");
  const format = "--format=%P|%an <%ae>|%(trailers:key=Signed-off-by,valueonly,separator=+)";
  const merges = (await repo.git("log", "--merges", format, `${base}..FETCH_HEAD`)).split("\n");
  const restacked = (await top.pull.commits()).at(-1).parents.map(({ sha }) => sha);
  expect(merges.map((line) => line.split("|")[0])).toContain(restacked.join(" "));
  expect(merges.length).toBeGreaterThan(1);
  for (const line of merges)
    expect(line.split("|").slice(1)).toEqual(["Build Bot <bot@example.com>", "Build Bot <bot@example.com>"]);
});
