import { expect } from "vitest";
import { test } from "../support/fixtures.js";

const PNG = Buffer.from("89504e470d0a1a0a", "hex");
const picture = (name) => Buffer.concat([PNG, Buffer.from(name)]);

const attach = ({ testbed, name }, bytes) =>
  testbed.github.attach({ repo: name, login: "maintainer", bytes });
const getImagePath = ({ prompt }, address) => new RegExp(`- ${address} is (\\S+)`).exec(prompt)?.[1];
const readImage = (turn, address) => turn.sh(`tail -c +9 ${getImagePath(turn, address)}`);

test("the images of a private issue, as it was approved, are files in the sandbox", async ({ newRepo }) => {
  const repo = await newRepo({ private: true });
  const names = ["inline", "tag", "comment", "command", "hidden", "code", "triager", "later"];
  const urls = Object.fromEntries(names.map((name) => [name, attach(repo, picture(name))]));
  const script = attach(repo, Buffer.from("#!/bin/sh\n"));
  const foreign = attach(await newRepo({ private: true, files: null }), picture("foreign"));
  const issue = await repo.openIssue("The page is crooked", {
    body: [
      `![before](${urls.inline})`,
      `<img width="40" alt="Image" src="${urls.tag}" />`,
      `<!-- ![](${urls.hidden}) --> \`![](${urls.code})\``,
      `![](${script}) ![](${foreign}) ![](${repo.testbed.github.apiUrl}/user)`,
    ].join("\n\n"),
  });
  await issue.comment(`\`\`\`\nA log\n\`\`\`\n![](${urls.comment})`);
  await issue.comment(`![](${urls.triager})`, { as: "triager" });
  await issue.label();

  const first = await issue.turn();
  for (const name of ["inline", "tag", "comment"]) expect(await readImage(first, urls[name])).toBe(name);
  expect(await first.sh("ls /coppice/context/image-*.png | wc -l")).toBe("3");
  expect(first.prompt).toContain(`- ${script} could not be fetched: it is no PNG, JPEG, GIF or WebP.`);
  expect(first.prompt).toContain(`- ${foreign} could not be fetched: GitHub answered 404.`);
  expect(first.prompt).toContain("Images that are not attached on this GitHub are not fetched.");
  expect(first.prompt).not.toContain("token=");

  await issue.edit({ body: `![](${urls.later})` });
  await issue.comment(`/steer Make it look so: ![](${urls.command})`);
  const second = await issue.turn();
  for (const name of ["inline", "command"]) expect(await readImage(second, urls[name])).toBe(name);
  expect(getImagePath(second, urls.inline)).toBe(getImagePath(first, urls.inline));
  expect(await second.sh("ls /coppice/context/image-* | wc -l")).toBe("4");
});

test("a task gets the images of its sub-issue", async ({ newRepo }) => {
  const repo = await newRepo({ private: true });
  const address = attach(repo, picture("sketch"));
  const parent = await repo.openIssue("Redesign");
  await parent.addSubIssue(await repo.openIssue("The header", { body: `![Sketch](${address})` }));
  await parent.label();
  expect(await readImage(await parent.turn(), address)).toBe("sketch");
});
