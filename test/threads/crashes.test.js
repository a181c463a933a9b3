import { expect, test } from "vitest";
import { describeCrash } from "../../src/threads/wording/prompts/crashes.ts";

const call = (detail) => ({ type: "tool", name: "shell", detail });
const result = { type: "tool-result", text: "" };
const describe = (...transcript) => describeCrash({ transcript, processes: [], moved: false });

test("after a crash, no call is said to have ended unless that is known", () => {
  expect(describe(call("a"), result, call("b"))).toMatch(/These calls had no result yet:\n- shell b$/);
  expect(describe(call("a"), call("b"), result)).toContain(
    "1 of these calls had no result yet:\n- shell a\n- shell b",
  );
  expect(describe(call("a"), call("b"), result, result)).not.toContain("no result");
});
