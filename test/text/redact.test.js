import { expect, test } from "vitest";
import { printableLine } from "../../src/text/printable.ts";
import { createRedactor } from "../../src/text/redact.ts";

test.for([false, true])(
  "secrets are replaced as literal text, the longest first (ignoreCase: %s)",
  (ignoreCase) => {
    const redact = createRedactor(["key", "", "key-2.(*)\\"], { ignoreCase });
    expect(redact("key-2.(*)\\ key-2x key")).toBe("[hidden] [hidden]-2x [hidden]");
  },
);

test("case is ignored only on request", () => {
  expect(createRedactor(["Key"])("Key key")).toBe("[hidden] key");
  expect(createRedactor(["Key"], { ignoreCase: true })("Key key")).toBe("[hidden] [hidden]");
});

test("a secret may be as long as a file", () => {
  const secret = "a1".repeat(500_000);
  expect(createRedactor([secret])(`x ${secret}`)).toBe("x [hidden]");
});

test("printableLine gives one line without terminal codes or invisible characters", () => {
  expect(printableLine(" \x1b[31ma\x1b[0m\r\n\tb\u202e\0 ")).toBe("a b");
});
