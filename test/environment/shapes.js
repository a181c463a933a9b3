import { expect } from "vitest";

/**
 * Takes a project with no config to a green pull request, and then breaks it. Its file `source` has the word `hello`,
 * which the test in its file `check` expects. An agent changes both to `howdy`.
 */
export async function expectGreenThenRed(newRepo, { files, source, check, build = "true", failing }) {
  const repo = await newRepo({ config: "autofix: { rounds: 0 }\ntogether: { enabled: false }\n", files });
  const issue = await repo.labelIssue("Say howdy");
  await (await issue.turn()).does(`sed -i s/hello/howdy/ ${source} ${check} && ${build}`);
  // Maven and Gradle take longer than the usual wait.
  await expect.poll(() => issue.status(), { timeout: 400_000, interval: 500 }).toContain("| Pull request |");
  const pull = await issue.pull();
  await expect.poll(async () => (await pull.check())?.conclusion, { timeout: 240_000 }).toBeTruthy();
  const green = await pull.check();
  expect(`${green.conclusion}: ${green.output.summary}`).toMatch(/^success/);
  expect(JSON.stringify(green.output)).toMatch(/fails? without/);
  expect(new Set(await pull.files())).toEqual(new Set([source, check]));

  await pull.push({ [source]: files[source].replace("hello", "wrong") });
  await expect.poll(async () => (await pull.check())?.conclusion, { timeout: 240_000 }).toBe("failure");
  expect(JSON.stringify((await pull.check()).output)).toContain(failing);
}
