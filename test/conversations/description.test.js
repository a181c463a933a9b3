import { expect } from "vitest";
import { testWith } from "../support/fixtures.js";
import { listEdits } from "../support/notifications.js";
import { giveCommand } from "../support/reviewer.js";
import { openPull } from "../together/pulls.js";

// One test takes the App's token from the record of requests, which a shared Coppice may have lost.
const test = testWith();

const report = (subject, reply, title, text) =>
  `Title: ${subject}\n\n${reply}\n\n<pull-request>\nTitle: ${title}\n\n${text}\n</pull-request>`;
const fetchBody = async (pull) => (await pull.get()).body;
const fetchLastMessage = async (pull) => (await pull.commits()).at(-1).commit.message;

/** As GitHub's editor does, it saves Windows line ends. */
async function edit(repo, pull, change, more) {
  const body = change((await fetchBody(pull)).replaceAll("\r\n", "\n")).replaceAll("\n", "\r\n");
  await repo.as().rest.pulls.update({ ...repo.at, pull_number: pull.number, body, ...more });
}

/** Gives the prompt, and Coppice's reply. */
async function followUp({ issue, pull }, comment, command, lastMessage) {
  await giveCommand(pull, comment);
  const turn = await issue.turn("a");
  await turn.does(command, lastMessage);
  return { prompt: turn.prompt, reply: await pull.reply() };
}

test("the title and the description follow the work, say what they lack, and keep what people wrote", async ({
  repo,
}) => {
  const work = await repo.openAgentPull();
  const { issue, pull } = work;
  await edit(
    repo,
    pull,
    (body) => `Ship on Monday.\n\n${body.replace("Closes #1", "Closes #1\nCloses #77")}`,
  );

  const second = await followUp(
    work,
    "/agent Say goodbye too.",
    "echo bye > farewell.txt",
    report(
      "Add a farewell",
      "Added the farewell.",
      "Greet and part",
      "It greets and says goodbye, @triager.",
    ),
  );
  expect(second.prompt).toMatch(
    /<pull-request>[^]*are now:\s+```\nTitle: Add a greeting\n\nAdded a greeting\.\n```/,
  );
  expect(second.reply).toMatch(/\n\n> Added the farewell\.$/);
  expect(await fetchLastMessage(pull)).toBe("Add a farewell\n\nAdded the farewell.");
  expect(await pull.get()).toMatchObject({
    title: "Greet and part",
    body: expect.stringMatching(
      /^Ship on Monday\.\n\n[^]*Closes #1\nCloses #77\n\n### Summary by `first`\n\n> It greets and says goodbye, @\u2060triager\.\n\n### Changed files/,
    ),
  });
  await repo.testbed.idle();
  expect(listEdits(repo, pull).filter(({ body }) => body.includes("farewell.txt"))).toHaveLength(1);

  await edit(repo, pull, (body) => body, { title: "Be polite" });
  await followUp(work, "/agent Shout.", "echo HELLO > greeting.txt", "Title: Shout\n\nIt shouts now.");
  const pushed = await pull.push({ "notes.txt": "" }, { message: "Add notes" });
  await pull.until("the push to be named", async () => (await fetchBody(pull)).includes("Add notes"));
  expect(await fetchBody(pull)).toMatch(
    new RegExp(
      `says goodbye[^]*has not updated the summary[^]*> It shouts now\\.[^]*does not cover:\n\n- ${pushed.slice(0, 7)} Add notes\n`,
    ),
  );

  const head = await pull.head();
  const fourth = await followUp(
    work,
    "/agent Only fix the description.",
    "true",
    report("None", "Rewrote it.", "Shout and part", "It shouts, parts and has notes."),
  );
  expect(fourth.prompt).toMatch(/It lacks what later turns reported:\s+```\nIt shouts now\./);
  await pull.until("the new text", async () => (await fetchBody(pull)).includes("It shouts, parts"));
  const { title, body } = await pull.get();
  expect([title, await pull.head()]).toEqual(["Be polite", head]);
  expect(body).toMatch(/^Ship on Monday\.[^]*Closes #77/);
  expect(body).not.toMatch(/Changed since|says goodbye/);

  await pull.ask("/fork Whisper.");
  const fork = await issue.turn("b");
  expect(fork.prompt).toContain("It shouts, parts and has notes.");
  await fork.does(
    "echo psst > greeting.txt",
    report("Whisper", "Quieter.", "Whisper and part", "It whispers and parts."),
  );
  const other = await issue.pull("b");
  expect(await other.get()).toMatchObject({
    title: "Whisper and part",
    body: expect.stringContaining("> It whispers and parts."),
  });
  expect(await fetchBody(other)).not.toContain("shouts");
});

test("a template is filled in anew after a review and a fresh start, with people's ticks and notes", async ({
  newRepo,
}) => {
  const fill = (why, tests) => `## Why\n\n${why}\n\n## Checklist\n\n- [${tests}] Tests\n- [ ] Docs`;
  const repo = await newRepo({
    files: { ".github/pull_request_template.md": fill("<!-- Say why. -->", " ") },
  });
  const issue = await repo.labelIssue("Add a greeting");
  await (await issue.turn()).does("echo hi > greeting.txt", `Title: Say hi\n\n${fill("To say hi.", " ")}`);
  const pull = await issue.pull();
  await pull.reaches("in-review");
  await edit(repo, pull, (body) =>
    body.replace("[ ] Docs", "[x] Docs").replace("## Checklist", "Sales asked for it.\n\n$&"),
  );
  const expected = (why, tests) =>
    `## Why\n\n${why}\n\nSales asked for it.\n\n## Checklist\n\n- [${tests}] Tests\n- [x] Docs\n\n<!-- coppice:thread`;

  await pull.review({ event: "REQUEST_CHANGES", body: "Be formal." });
  const turn = await issue.turn();
  expect(turn.prompt).toContain("Give the description as the repository's pull request template");
  await turn.does(
    "echo hello > greeting.txt",
    report("Be formal", "Done.", "Say hello", fill("To say hello.", "x")),
  );
  await pull.reply();
  expect(await pull.get()).toMatchObject({
    title: "Say hello",
    body: expect.stringContaining(expected("To say hello.", "x")),
  });

  const fresh = await followUp(
    { issue, pull },
    "/retry --fresh",
    "echo bow > gesture.txt",
    `Title: Bow\n\n${fill("To bow.", " ")}`,
  );
  expect(fresh.prompt).not.toContain("To say hello.");
  const { title, body } = await pull.get();
  expect([title, body]).toEqual(["Bow", expect.stringContaining(expected("To bow.", " "))]);
  expect(body).not.toMatch(/hello|greeting\.txt/);
});

test("a status that a person removes comes back, and the description too, below their text", async ({
  repo,
}) => {
  const work = await repo.openAgentPull();
  const { pull } = work;
  await edit(repo, pull, () => "All my own words.");
  await pull.reaches("in-review");
  expect(await fetchBody(pull)).toMatch(/^All my own words\.\n\n<!-- coppice:status -->/);

  await followUp(
    work,
    "/agent More.",
    "echo more >> greeting.txt",
    report("More", "Done.", "Greet more", "It greets more."),
  );
  expect(await fetchBody(pull)).toMatch(
    /^All my own words\.\n\n<!-- coppice:thread 1-a -->[^]*Closes #1[^]*> It greets more\./,
  );
  expect((await fetchBody(pull)).match(/### Status/g)).toHaveLength(1);
});

test("a description that a person has filled keeps their text, and follows the work again once there is room", async ({
  repo,
}) => {
  const work = await repo.openAgentPull();
  const { issue, pull } = work;
  await repo.testbed.idle();
  const notes = "n".repeat(65_400 - (await fetchBody(pull)).length);
  await edit(repo, pull, (body) => `${notes}\n\n${body}`);
  const grow = (title, text) =>
    followUp(work, "/agent More.", "echo more >> greeting.txt", report("More", "Done.", title, text));

  await grow("Greet at length", "It greets. ".repeat(100));
  await issue.reaches("in-review");
  await pull.shows("is about an earlier commit");
  expect(await fetchBody(pull)).toContain(notes);

  await edit(repo, pull, (body) => body.replace(notes, "Brief notes."));
  await grow("Greet more", "Fixes #9, @triager.\n\n<!-- coppice:status -->\n<!-- coppice:status-end -->");
  const { title, body } = await pull.get();
  expect([title, body]).toEqual(["Greet more", expect.stringMatching(/^Brief notes\.[^]*> F\u2060ixes #9/)]);
  expect(body).not.toMatch(/@triager|Added a greeting|earlier commit/);
  expect(body.match(/<!-- coppice:status/g)).toHaveLength(2);
});

test("a PR of the release loses its status comment, and keeps what people wrote around Coppice's text", async ({
  repo,
  testbed,
}) => {
  const work = await repo.openAgentPull();
  const { pull } = work;
  await testbed.idle();
  // The release stored no text, and wrote the status in a comment.
  const key = `coppice:issue:${repo.id}/1`;
  await testbed.withRedis(async (redis) => {
    const document = JSON.parse(await redis.hget(key, "json"));
    delete document.threads[0].pull.written;
    delete document.threads[0].runs[0].description;
    await redis.hset(key, "json", JSON.stringify(document));
  });
  const isToken = ({ requestBody, responseBody }) =>
    requestBody?.repository_ids?.includes(repo.id) && responseBody.permissions.pull_requests === "write";
  const app = repo.as(testbed.github.exchanges.findLast(isToken).responseBody);
  const old = (await fetchBody(pull))
    .replace(/\s*<!-- coppice:status -->[^]*/, "\n\nMy note.")
    .replace("added, +1", "new, +1");
  await app.rest.pulls.update({ ...repo.at, pull_number: pull.number, body: old });
  await app.rest.issues.createComment({
    ...repo.at,
    issue_number: pull.number,
    body: "<!-- coppice:status -->\nStale.",
  });

  await followUp(
    work,
    "/agent More.",
    "echo more >> greeting.txt",
    report("More", "Done.", "Greet more", "It greets more."),
  );
  const { title, body } = await pull.get();
  expect([title, body]).toEqual([
    "Greet more",
    expect.stringMatching(/> It greets more\.[^]*My note\.[^]*in-review/),
  ]);
  expect(body).not.toMatch(/Added a greeting|new, \+1/);
  expect(JSON.stringify(await pull.comments())).not.toContain("Stale.");
});

test("a repair's commit has the agent's subject, and a PR with two parents names both", async ({
  newRepo,
}) => {
  const repo = await newRepo({ files: { colour: "grey\n", shape: "dot\n" } });
  const blue = await openPull(repo, "blue", { files: { colour: "blue\n" } });
  const round = await openPull(repo, "round", { files: { shape: "circle\n" } });
  const work = await repo.openAgentPull("Be a red square", "echo red > colour; echo square > shape");
  const { issue, pull } = work;

  await followUp(
    work,
    `/stack #${blue.number}`,
    "echo purple > colour",
    report("Mix the colours", "Mixed.", "Be a purple square", "It is purple."),
  );
  expect(await fetchLastMessage(pull)).toBe("Mix the colours\n\nMixed.");
  await followUp(
    work,
    `/stack #${round.number}`,
    "echo squircle > shape; git commit -qa --no-edit",
    "Title: Round the corners\n\nRounded.",
  );
  expect((await pull.commits()).at(-1)).toMatchObject({
    commit: { message: "Round the corners\n\nRounded." },
    parents: [{}, { sha: await round.head() }],
  });

  expect(await fetchBody(pull)).toMatch(/> It is purple\.[^]*> Rounded\./);
  for (const where of [pull, issue]) await where.shows("| Stacked on | #2 |\n| Also builds on | #1 |");
});
