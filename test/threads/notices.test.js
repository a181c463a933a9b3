import { expect, test } from "vitest";
import { agentFailed } from "../../src/threads/wording/notices.ts";

test("a failure's reason shows a setting as code, and no other markup", () => {
  expect(agentFailed("Raise `limits.run`, or set `ANTHROPIC_BASE_URL`.", "", [])).toBe(
    "Raise `limits.run`, or set `ANTHROPIC_BASE_URL`.",
  );
  expect(agentFailed("It said `a *b*` and ``c``", "", [])).toBe("It said \\`a \\*b\\*\\` and \\`\\`c\\`\\`");
});
