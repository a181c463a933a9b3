import { expect, test } from "vitest";
import { rankSuspects } from "../../src/merge/search/suspects.ts";

const changed = new Map(
  Object.entries({
    cart: ["src/shop/cart.ts", "CHANGELOG.md"],
    tax: ["src/shop/tax.ts", "src/shop/index.ts", "CHANGELOG.md"],
    login: ["src/auth/index.ts", "src/auth/café.ts"],
    python: ["app/orders.py"],
    go: ["pkg/queue/ring.go"],
    java: ["src/main/java/shop/Invoice.java"],
    ruby: ["lib/mailer.rb"],
  }),
);
const rank = (log) => rankSuspects(log, [...changed.keys()], changed);

test.each([
  ["    at total (file:///workspace/src/shop/cart.ts:3:9)", ["cart"]],
  ["src\\shop\\tax.ts(4,1): error TS2322", ["tax"]],
  ["\u001b[31m FAIL \u001b[0m test/\u001b[1mcart.test.ts\u001b[0m > adds", ["cart"]],
  [" ✓ test/cart.test.ts (3 tests)\n FAIL test/tax.spec.ts", ["tax"]],
  [
    "tests/test_orders.py F.\nsrc/shop/cart.ts | 100\nFAILED tests/test_orders.py::test_sum",
    ["python", "cart"],
  ],
  ["    ring_test.go:12: got 2", ["go"]],
  ["\tat shop.InvoiceTest.adds(InvoiceTest.java:20)", ["java"]],
  ["rspec ./spec/mailer_spec.rb:7 # sends", ["ruby"]],
  ["Error in src/auth/index.ts.", ["login", "tax"]],
  ["FAIL test/auth/index.test.ts", ["login", "tax"]],
  ["Cannot read 'src/auth/café.ts'", ["login"]],
  ["CHANGELOG.md:3 is too long", ["cart", "tax"]],
  ["at node_modules/shop/index.ts:1\nthe cart has no tax\nsrc/shop/minicart.ts:1", []],
  ["", []],
])("the log %j points at %j", (log, suspects) => {
  expect(rank(log)).toEqual(suspects);
});

test("a clue is found behind very long words and lines", () => {
  const noise = [".", " ", "a/", "]"].map((text) => text.repeat(100_000)).join("x\n");
  expect(rank(`${noise} ring.go:1`)).toEqual(["go"]);
});
