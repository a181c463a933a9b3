import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { standaloneTest } from "../../support/fixtures.js";
import { SHORT_TIMERS } from "../../support/testbed.js";
import { listRules } from "./rules.js";

standaloneTest(
  "with polling and crashes, each rule is one signed commit in one PR, by the repository's conventions",
  async ({ newTestbed }) => {
    const testbed = await newTestbed({ poll: "300ms", config: { timers: SHORT_TIMERS } });
    const [key, signers] = [join(testbed.folder, "key"), join(testbed.folder, "signers")];
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
    writeFileSync(signers, `operator@example.com ${readFileSync(`${key}.pub`, "utf8")}`);
    await testbed.configure({ signing: { key, committer: "Operator <operator@example.com>" } });
    let coppice = await testbed.start();
    const config = {
      base: "develop",
      "bare-commands": false,
      commits: { style: "conventional", "sign-off": true },
      "pull-requests": { labels: ["automated"] },
    };
    const repo = await testbed.repository({ config });
    const base = await repo.push({ "GEMINI.md": "Be brief.\n" }, { to: "develop", from: "main" });
    const issue = await repo.openIssue("Style");

    const crashes = ["/git-receive-pack", "/pulls"];
    testbed.github.intercept(async ({ method, path }, next) => {
      const response = await next();
      if (method !== "POST" || !response.ok || !path.endsWith(crashes[0])) return response;
      crashes.shift();
      await coppice.stop("SIGKILL");
      return response;
    });
    await issue.comment("/coppice learn Use tabs.");
    await issue.comment("/coppice learn Cap loops.");
    for (let count = 0; count < 2; count++) {
      await coppice.ended;
      coppice = await testbed.start();
    }
    const replies = [await issue.reply(), await issue.reply()];
    for (const reply of replies) expect(reply).toContain("Added this rule to `GEMINI.md` in #2");
    await testbed.idle();
    expect(await issue.unread()).toEqual([]);

    expect(await repo.pulls()).toMatchObject([
      {
        title: "docs: add rules for coding agents",
        body: expect.stringContaining("`/coppice land`"),
        base: { ref: "develop" },
        labels: [{ name: "automated" }],
        assignees: [{ login: "maintainer" }],
      },
    ]);
    const pull = repo.pull(2);
    expect(listRules(await pull.file("GEMINI.md"))).toEqual(["Use tabs.", "Cap loops."]);
    await repo.git("fetch", "origin", await pull.branch());
    const format = "--format=%s|%G?|%(trailers:key=Signed-off-by,keyonly,separator=+)";
    const log = await repo.git(
      "-c",
      `gpg.ssh.allowedSignersFile=${signers}`,
      "log",
      format,
      `${base}..FETCH_HEAD`,
    );
    expect(log.split("\n")).toEqual(Array(2).fill("docs: add a rule to GEMINI.md|G|Signed-off-by"));

    await repo.push({ "GEMINI.md": "Be brief.\nBe kind.\n" }, { to: "develop" });
    await pull.until("the merge", async () => /Be kind[^]*Cap loops/.test(await pull.file("GEMINI.md")));
  },
);
