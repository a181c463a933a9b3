import { expect } from "vitest";
import { test } from "../projects.js";
import { findTest, summarize } from "./native.js";

const CTEST = "ctest --test-dir out --no-tests=error";
const FILES = {
  "CMakeLists.txt": `cmake_minimum_required(VERSION 3.10)
project(shop NONE)
enable_testing()
add_test(NAME "a<b" COMMAND sh -c "echo '<testcase> is wrong' && false")
add_test(NAME sum COMMAND true)
add_test(NAME missing COMMAND ./missing)
add_test(NAME later COMMAND sh -c "exit 77")
add_test(NAME unused COMMAND true)
set_tests_properties(later PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(unused PROPERTIES DISABLED TRUE)
`,
  "src/sum.c": "",
  "src/later.c": "",
  "tests/test_sum.c": "",
};

test("ctest gives a result for each test, and goes on only for failures that those show", async ({
  project,
}) => {
  const { collect, run } = await project.checkOut(FILES, { setup: "cmake -B out" });
  const all = [
    " a<b failed",
    " later skipped",
    " missing failed",
    " unused skipped",
    "tests/test_sum.c sum passed",
  ];
  const plain = await collect(CTEST);
  expect(plain).toMatchObject({ ending: "exit code 8", runners: ["ctest"] });
  expect(summarize(plain)).toEqual(all);
  expect(findTest(plain, "a<b").message).toContain("<testcase> is wrong");

  const goingOn = await collect(`${CTEST} --stop-on-failure`, { keepGoing: true });
  expect([goingOn.passed, summarize(goingOn)]).toEqual([true, all]);
  expect(await collect(`${CTEST} -R nothing`, { keepGoing: true })).toMatchObject({
    passed: false,
    tests: [],
  });
  expect(await collect(`${CTEST} -R sum --output-junit own.xml`)).toMatchObject({
    passed: true,
    runners: [],
  });
  expect((await run("test -f out/own.xml")).passed).toBe(true);
});
