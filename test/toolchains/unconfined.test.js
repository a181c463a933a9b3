import { expect } from "vitest";
import { testWith } from "../support/fixtures.js";
import { expectOwnServers } from "./servers.js";

const test = testWith({ config: { sandbox: "none", limits: { setup: "3s" } } });

test("with `sandbox: none`, each agent is given a port of its own, and told so", async ({ newRepo }) => {
  const repo = await newRepo({ config: { env: { PORT: 3000 } } });
  const issues = [await repo.labelIssue("Serve one page"), await repo.labelIssue("Serve another")];
  const turns = await Promise.all(issues.map((issue) => issue.turn()));
  expect(turns[0].prompt).toContain("`PORT` holds one that is yours alone");
  await expectOwnServers(turns, '"$PORT"');
});

test("a setup that asks gets no answer, and one that hangs is ended, with its command and output shown", async ({
  newRepo,
}) => {
  const script = `printf 'Go on? '; read answer || (read answer < /dev/tty) || echo "No answer on port $PORT"; sleep 600`;
  const repo = await newRepo({ config: { setup: "sh install.sh" }, files: { "install.sh": script } });
  const reply = await (await repo.labelIssue("Add a greeting")).reply();
  expect(reply).toContain(
    "The setup command `sh install.sh` ended with the limit `limits.setup` of server.yml",
  );
  expect(reply).toMatch(/Go on\? [^]*No answer on port \d+/);
});
