import { expect } from "vitest";
import { test } from "../projects.js";
import { findTest, summarize, withoutTimes } from "../runners/native.js";
import { openBase } from "../suites.js";
import { CONDA } from "./toolchains.js";

const SETTINGS = { mounts: [CONDA] };
const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;

const WORKSPACE = {
  "Cargo.toml": `${manifest("shop")}[workspace]\nmembers = ["crates/tax-rate"]\n`,
  "src/lib.rs": `mod cart;
#[cfg(test)]
mod tests {
    #[test] fn fails() { println!("test printed ... ok"); assert_eq!(1 + 1, 3); }
    #[test] #[ignore] fn later() {}
    #[test] #[should_panic] fn panics() { panic!(); }
}
`,
  "src/cart.rs": "#[cfg(test)]\nmod tests;\n",
  "src/cart/tests.rs": "#[test] fn is_empty() {}\n",
  "tests/api.rs": `#[test] fn environment() {
    assert!(!std::env::vars().any(|(name, value)| name.starts_with("COPPICE_") || value.contains("/hooks")));
}
`,
  "crates/tax-rate/Cargo.toml": manifest("tax-rate"),
  "crates/tax-rate/src/lib.rs":
    "/// ```\n/// assert_eq!(tax_rate::rate(), 7);\n/// ```\npub fn rate() -> u8 { 7 }\n",
};
const RESULTS = [
  "crates/tax-rate/src/lib.rs rate (doc test) passed",
  "src/cart/tests.rs cart::tests::is_empty passed",
  "src/lib.rs tests::fails failed",
  "src/lib.rs tests::later skipped",
  "src/lib.rs tests::panics passed",
  "tests/api.rs environment passed",
];

test("cargo test reports each test, and ends and prints as it does without the hook", async ({ project }) => {
  const { collect, run } = await project.checkOut(WORKSPACE, {
    ...SETTINGS,
    setup: "cargo test --workspace --no-run",
  });
  const command = "cargo test --workspace --no-fail-fast -- --test-threads 1";
  const result = await collect(command);
  expect(result).toMatchObject({ ending: "exit code 101", runners: ["cargo"] });
  expect(summarize(result)).toEqual(RESULTS);
  expect(findTest(result, "tests::fails")).toMatchObject({
    line: 4,
    message: expect.stringContaining("left: 2"),
  });
  expect(result.tests.filter(({ inline }) => !inline).map(({ name }) => name)).toEqual(["environment"]);
  const withoutIds = (each) => withoutTimes(each).replaceAll(/\(\d+\)/g, "");
  expect(withoutIds(result)).toBe(withoutIds(await run(command)));

  const quiet = await collect("cargo test -q --workspace -- --nocapture --test-threads=1 --skip fails");
  expect(summarize(quiet)).toEqual(RESULTS.toSpliced(2, 1));
  expect(quiet.log).not.toMatch(/Running|is_empty/);

  const goingOn = await collect("cargo test --workspace", { keepGoing: true });
  expect(goingOn.passed).toBe(true);
  expect(summarize(goingOn)).toEqual(RESULTS);

  const only = [
    { file: "src/cart/tests.rs", name: "" },
    { file: "src/lib.rs", name: "tests::panics" },
    { file: "crates/tax-rate/src/lib.rs", name: "rate (doc test)" },
  ];
  const narrowed = await collect("cargo test --workspace && cargo test panics && cargo test --test api", {
    only,
  });
  expect(narrowed.passed).toBe(true);
  expect(summarize(narrowed)).toEqual([RESULTS[0], RESULTS[1], RESULTS[4], RESULTS[4]]);
});

test("a crash or a failed build keeps cargo's exit code, and the results before it", async ({ project }) => {
  const tests =
    "#[test] fn a() {}\n#[test] fn b() { panic!() }\n#[test] fn c() { std::process::abort() }\n#[test] fn d() {}\n";
  const { collect } = await project.checkOut(
    { "Cargo.toml": manifest("shop"), "src/lib.rs": tests },
    SETTINGS,
  );
  const crashed = await collect("cargo test --lib -- --test-threads 1", { keepGoing: true });
  expect(crashed.ending).toBe("exit code 101");
  expect(summarize(crashed)).toEqual(["src/lib.rs a passed", "src/lib.rs b failed"]);
  const unbuilt = await collect("echo 'fn (' > src/lib.rs; cargo test", { keepGoing: true });
  expect(unbuilt).toMatchObject({ ending: "exit code 101", runners: ["cargo"], tests: [] });
  expect(unbuilt.log).toContain("unclosed delimiter");
});

test("with Cargo, a fix with a new unit test is proved, and an ignored test is dropped", async ({
  project,
}) => {
  const library = (code, ...tests) => ({
    "src/lib.rs": `${code}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n${tests.map((each) => `    #[test]\n    ${each}\n`).join("")}}\n`,
  });
  const [code, zero] = ["pub fn double(n: u8) -> u8 { n }", "fn zero() { assert_eq!(double(0), 0); }"];
  const other = "fn other() {}";
  const base = openBase(
    project,
    { "Cargo.toml": manifest("shop"), ...library(code, zero, other) },
    "cargo test",
    SETTINGS,
  );
  const fix = library(
    code.replace("{ n }", "{ 2 * n }"),
    zero,
    other,
    "fn two() { assert_eq!(double(2), 4); }",
  );
  expect(await base.summarize(fix)).toEqual({ verdict: "proved", proving: ["tests::two"] });
  const ignored = library(code, `#[ignore] ${zero}`, other);
  expect(await base.summarize(ignored)).toEqual({ verdict: "weakened", dropped: ["tests::zero"] });
  const addition = library(
    `${code}\npub fn half(n: u8) -> u8 { n / 2 }`,
    zero,
    other,
    "fn halves() { assert_eq!(half(2), 1); }",
  );
  expect(await base.summarize(addition)).toEqual({ verdict: "proved", proving: ["tests::halves"] });
});
