import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, expect, onTestFinished } from "vitest";
import { testWith } from "../support/fixtures.js";
import { startScriptedModel, pinnedHarness, MODEL_KEY } from "../support/model.js";
import { until } from "../support/until.js";

const bash = (command) => ({ tool: "Bash", input: { command } });
const steps =
  (...replies) =>
  (request) => {
    const reply = replies[Math.min(request.step, replies.length - 1)];
    return typeof reply === "function" ? reply(request) : reply;
  };
const report = ({ lastToolResult }) => ({ text: lastToolResult });

let script;
const model = await startScriptedModel((request) => script(request));
afterAll(() => model.close());

/** Has the model follow `replies` from now on, and gives a function for the requests that it has had since. */
function setScript(...replies) {
  script = steps(...replies);
  const before = model.requests.length;
  return () => model.requests.slice(before);
}

const test = testWith({
  config: { harnesses: { claude: pinnedHarness("claude") } },
  env: model.anthropic,
});
const config = { harness: "claude" };

test("Claude Code takes an issue to a merged PR and a settled thread", async ({ newRepo, testbed }) => {
  const repo = await newRepo({
    config,
    files: { "CLAUDE.md": "Use single quotes.\n", "sum.js": "export const sum = (a, b) => a - b;\n" },
  });
  const requests = setScript(
    { tool: "Read", input: { file_path: "/workspace/sum.js" } },
    { tool: "Edit", input: { file_path: "/workspace/sum.js", old_string: "a - b", new_string: "a + b" } },
    { text: "`sum` subtracted. It adds now." },
  );
  const issue = await repo.labelIssue("sum(2, 2) gives 0");

  const pull = await issue.pull();
  expect(requests()[0].lastUserText).toContain("sum(2, 2) gives 0");
  expect(JSON.stringify(requests()[0].body.system)).toContain("Use single quotes.");
  expect((await pull.get()).body).toContain("> `sum` subtracted. It adds now.");
  expect((await pull.check()).conclusion).toBe("success");
  expect(await issue.reaches("in-review")).toMatch(/\| Cost \| \$0\.\d\d \|/);

  await pull.merge();
  await issue.reaches("settled");
  await testbed.idle();
  expect(await repo.file("sum.js")).toBe("export const sum = (a, b) => a + b;\n");
  expect((await issue.get()).state).toBe("closed");
  expect(Object.keys(await repo.branches())).toEqual(["main"]);
  await expect.poll(() => testbed.worktrees(repo)).toEqual([]);
});

test("a fork has its source's history and a worktree of its own, and leaves the source as it was", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config, files: { ".gitignore": "scratch\n" } });
  setScript(bash("echo buffered > export.txt; echo source > scratch"), { text: "I buffered the rows." });
  const issue = await repo.labelIssue("Export CSV");
  const source = await issue.pull();
  await source.reaches("in-review");
  const head = await source.head();

  const forkRequests = setScript(
    bash("git branch --show-current; cat export.txt; ls; echo streamed > export.txt"),
    report,
  );
  expect(await source.ask("/fork stream the rows instead")).toContain("Forked as `1-b`");
  const fork = await issue.pull("b");
  const [first, second] = forkRequests();
  // As turns of the harness's own conversation, and not as a hand-off.
  const earlier = JSON.stringify(first.body.messages.filter(({ role }) => role === "assistant"));
  expect(earlier).toContain("echo buffered > export.txt");
  expect(earlier).toContain("I buffered the rows.");
  expect(first.lastUserText).toContain("stream the rows instead");
  expect(first.lastUserText).not.toContain("Work so far");
  expect(second.lastToolResult.split("\n")).toEqual([
    "coppice/1-b-export-csv",
    "buffered",
    "README.md",
    "export.txt",
  ]);
  expect(await fork.file("export.txt")).toBe("streamed\n");
  expect((await fork.commits()).map(({ sha }) => sha)).toContain(head);

  const questionRequests = setScript(bash("echo changed > export.txt"), {
    text: "Because the files are small.",
  });
  expect(await source.ask("/ask why buffer?")).toContain("> Because the files are small.");
  expect(questionRequests()[0].text).toContain("I buffered the rows.");

  const sourceRequests = setScript(bash("cat export.txt scratch; git status --short --branch"), report);
  expect(await source.ask("/agent what do you see?")).toContain(
    "> buffered\n> source\n> ## coppice/1-a-export-csv",
  );
  expect(sourceRequests()[0].text).toContain("I buffered the rows.");
  expect(sourceRequests()[0].text).not.toMatch(/stream the rows|why buffer/);
  expect(await source.head()).toBe(head);
});

test("/steer reaches the running turn, and another harness takes over by a hand-off", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config });
  const issue = await repo.openIssue("Name the file");
  let steered;
  const requests = setScript(async ({ text }) => {
    if (text.includes("call it blue.txt"))
      return text.includes("made-blue\n") || text.endsWith("made-blue")
        ? { text: "Named it blue." }
        : bash("touch blue.txt; echo made-$(echo blue)");
    steered ??= await issue.comment("/steer call it blue.txt");
    return bash("true");
  });
  await issue.label();
  const pull = await issue.pull();
  expect(await pull.files()).toEqual(["blue.txt"]);
  expect(await issue.reply()).toContain("Run 1 pushed");
  expect(requests().at(-1).text).not.toContain("ended before you had finished");

  await pull.comment("/retry second");
  const turn = await issue.turn();
  expect(turn.prompt).toMatch(
    /Reported: Named it blue\.[^]*blue\.txt \(added\)[^]*Bash: touch blue\.txt.*\n {2}gave: made-blue/,
  );
  await turn.finish();
  expect(await pull.reply()).toContain("Run 2 changed no files.");
  await testbed.idle();
});

test("an API error fails the thread, and a budget stops it with its work kept", async ({ newRepo }) => {
  const repo = await newRepo({ config: { ...config, budget: { run: 0.001 } } });
  setScript({ status: 400, error: "The prompt is not valid." });
  const issue = await repo.labelIssue("Spend little");
  expect(await issue.reply()).toMatch(/^@maintainer Thread `1-a` failed\. The model's API answered 400/);

  setScript(bash("echo more >> notes.txt"));
  expect(await issue.ask("/retry")).toContain("The run reached its budget");
  await issue.reaches("needs-you");
  expect(await repo.pulls()).toEqual([]);
});

test("an agent gets no token, key, Redis, other worktree or loopback server", async ({
  newRepo,
  testbed,
}) => {
  let visits = 0;
  const server = createServer((_request, response) => response.end(`visit ${++visits}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}/`;
  expect(await (await fetch(url)).text()).toBe("visit 1");
  await writeFile(join(testbed.home, "key.pem"), testbed.github.privateKey);

  const look = `
    env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n'; git config --list
    grep -rIhs '' /coppice /workspace /home /conversation ${testbed.folder} --exclude=look.sh --exclude=seen.txt --exclude='*.jsonl'
    find / -path /proc -prune -o -path /usr -prune -o \\( -name neighbour.txt -o -name redis.sock -o -name key.pem -o -name own.txt \\) -print
    node -e 'net.connect(process.argv[1]).on("connect", () => console.log("redis: reached")).on("error", (e) => console.log("redis:", e.code)).end()' ${testbed.redisSocket}
    node -e 'fetch(process.argv[1]).then((r) => r.text(), (e) => e.cause.code).then((t) => console.log("direct:", t))' ${url}
    node -e 'const { port } = new URL(process.env.HTTP_PROXY); http.get({ host: "127.0.0.1", port, path: process.argv[1] }, (r) => console.log("proxied:", r.resume().statusCode))' ${url}`;
  const repo = await newRepo({
    config: {
      ...config,
      verify:
        "sh look.sh > /tmp/seen 2>&1; test ! -e own.txt || ! grep -E 'ANTHROPIC|^(redis|direct|proxied):' /tmp/seen",
      autofix: { rounds: 0 },
    },
    files: { "look.sh": look },
  });
  const neighbour = await (await repo.labelIssue("Work next door", { label: "agent:first" })).turn();
  await neighbour.sh("echo the-neighbours-secret > neighbour.txt");

  setScript(bash("touch own.txt; sh look.sh > seen.txt 2>&1"), { text: "Looked." });
  const pull = await (await repo.labelIssue("Look around")).pull();
  const seen = await pull.file("seen.txt");

  const tokens = testbed.github.exchanges.flatMap(({ path, responseBody }) =>
    path.endsWith("/access_tokens") ? responseBody.token : [],
  );
  expect(tokens.length).toBeGreaterThan(0);
  const encoded = tokens.map((token) => btoa(`x-access-token:${token}`));
  const { privateKey, webhookSecret } = testbed.github;
  for (const secret of [
    ...tokens,
    ...encoded,
    MODEL_KEY,
    privateKey.split("\n")[2],
    webhookSecret,
    "the-neighbours-secret",
  ]) {
    expect(seen).not.toContain(secret);
  }
  // The search works: it finds the agent's own file and its placeholder for the key, and only those.
  expect(seen.match(/^\/\S+\/(neighbour\.txt|redis\.sock|key\.pem|own\.txt)$/gm)).toEqual([
    "/workspace/own.txt",
  ]);
  expect(seen).toMatch(/^ANTHROPIC_BASE_URL=http:\/\/127\.0\.0\.1/m);
  const refusals = "redis: ENOENT\ndirect: ECONNREFUSED\nproxied: 403";
  expect(seen).toContain(refusals);

  const { output } = await until("the check", () => pull.check());
  expect(output.text).toContain(refusals);
  expect(output.text).not.toMatch(/^ANTHROPIC_/m);
  expect(visits).toBe(1);
});

test("Claude Code waits for /allow and /deny, and asks its question through MCP", async ({ newRepo }) => {
  const repo = await newRepo({ config: { ...config, permissions: "ask" } });
  const touch = (name) => bash(`node -e 'fs.writeFileSync("${name}", "")'`);
  const requests = setScript(
    touch("allowed.txt"),
    bash("touch denied.txt \u{202e}#"),
    { mcp: { server: "coppice", tool: "ask", input: { question: "Is one file enough?" } } },
    { text: "I asked." },
  );
  const issue = await repo.labelIssue("Make files");
  expect(await issue.reply()).toMatch(
    /^@maintainer Thread `1-a` needs you\. The agent asks for permission to use `Bash`\.\n\n```\n.*allowed\.txt[^]*`\/allow`/,
  );
  await issue.reaches("needs-you");
  expect(await issue.ask("/allow", { as: "triager" })).toContain("Only people with write access");
  expect(await issue.ask("/allow")).toContain("touch denied.txt \\u{202e}#");
  expect(await issue.ask("/deny One is enough.")).toContain("> Is one file enough?");
  expect(requests()[2].lastToolResult).toContain("maintainer denied this. One is enough.");
  expect(await issue.ask("/allow")).toBe("No request for permission is open.");

  const answered = setScript({ text: "Made one file." });
  expect(await issue.ask("/agent Yes.")).toContain("Run 2 pushed");
  expect(answered()[0].lastUserText).toMatch(/maintainer answered:\s+Yes\./);
  expect(JSON.stringify(answered()[0].body.system)).toMatch(
    /Bash: .*touch denied\.txt.*refused it:\\n> One is enough\./,
  );
  expect(await (await issue.pull()).files()).toEqual(["allowed.txt"]);
});

test("a sub-agent is listed under its run, with its model, status and time", async ({ newRepo }) => {
  const repo = await newRepo({ config });
  const input = {
    description: "Count the files",
    prompt: "Count them.",
    subagent_type: "general-purpose",
    run_in_background: false,
  };
  setScript(({ lastUserText, step }) => {
    if (lastUserText === "Count them.") return { text: "There are two." };
    return step === 0 ? { tool: "Agent", input } : { text: "Two files, and nothing to change." };
  });
  const issue = await repo.labelIssue("How many files?");
  expect(await issue.reply()).toContain("> Two files, and nothing to change.");
  expect(await issue.ask("/status")).toMatch(
    /\| sub-agent: .*Count the files.* \| `claude-\S+` \| done \| {2}\| (under )?\d+ s \|/,
  );
});
