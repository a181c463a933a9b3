import { expect, test } from "vitest";
import { parseArguments } from "../../src/commands/shared/arguments.ts";

const read = (text) => parseArguments(text, { flags: {}, harnessNames: ["claude", "claude@spare"] });

test("a harness may be named with its account, and an account that is not on offer is refused", () => {
  expect(read("claude@spare:opus be brief")).toMatchObject({
    agents: [{ harness: "claude@spare", model: "opus" }],
    text: "be brief",
  });
  expect(read("claude@other be brief").refusal).toContain("claude@spare");
  expect(read("react@19 is out")).toMatchObject({ agents: [], text: "react@19 is out" });
});

test("a command with no flags says so", () => {
  expect(read("--fresh").refusal).toBe("This command has no `--fresh`. It takes no flags.");
});
