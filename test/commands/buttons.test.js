import { expect, test } from "vitest";
import { buttonChange } from "../../src/commands/shared/buttons.ts";
import { decideChange } from "../../src/commands/shared/changes.ts";
import { getShown } from "../../src/threads/views/shown.ts";
import { Simulation } from "../threads/simulation.js";

test("the Allow button grants only the request that the page showed, even before that is posted", () => {
  const simulation = new Simulation();
  simulation.label("agent");
  simulation.perform("run/12-a");
  const ask = (digest) =>
    simulation.apply({
      type: "permission-asked",
      thread: "12-a",
      request: { digest, tool: "Bash", detail: digest },
    });
  const allow = (shown) =>
    decideChange(
      simulation.issue,
      "12-a",
      buttonChange(
        { name: "allow", text: "", shown },
        { login: "maintainer", harnessNames: [], spending: {} },
      ),
      0,
    );
  ask("ls");
  const shown = getShown(simulation.issue.threads[0]).approval;
  expect(allow(shown).decision).toMatchObject({
    document: { threads: [{ permissions: { request: { answer: { allowed: true } } } }] },
    auditEntry: { by: "maintainer", via: "dashboard", what: "/allow 12-a" },
  });
  ask("rm");
  expect(allow(shown)).toEqual({
    answer: { refusal: expect.stringContaining("has changed") },
    decision: undefined,
  });
});
