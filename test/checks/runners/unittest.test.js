import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { test } from "../projects.js";
import { findTest, summarize, SYSTEM_PYTHON, withoutTimes } from "./native.js";

const SUITE = {
  "tests/__init__.py": "",
  "tests/test_a.py": `import os, subprocess, sys, unittest
class Sum(unittest.TestCase):
    def test_fails(self): self.assertEqual(1 + 1, 3)
    def test_parts(self):
        for n in (1, 2):
            with self.subTest(n): self.assertEqual(n, 2)
    @unittest.skip("later")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    def test_environment(self): self.assertNotRegex(str(os.environ), "COPPICE_|/hooks")
    def test_starts_unittest(self):
        class Inner(unittest.TestCase):
            def runTest(self): self.fail()
        with open(os.devnull, "w") as stream:
            self.assertFalse(unittest.TextTestRunner(stream).run(unittest.TestSuite([Inner()])).wasSuccessful())
if __name__ == "__main__": unittest.main()
`,
  "tests/test_import.py": "import missing\n",
  "tests/test_syntax.py": "def (\n",
  "tests/test_setup.py": `import unittest
class Stored(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_one(self): pass
`,
};
const IN_A = [
  "tests/test_a.py Sum.test_environment passed",
  "tests/test_a.py Sum.test_expected skipped",
  "tests/test_a.py Sum.test_fails failed",
  "tests/test_a.py Sum.test_parts failed",
  "tests/test_a.py Sum.test_skipped skipped",
  "tests/test_a.py Sum.test_starts_unittest passed",
];
const BROKEN = ["import", "setup", "syntax"].map((name) => `tests/test_${name}.py (file) failed`);

test("unittest reports each test, and ends and prints as it does without the hook", async ({ project }) => {
  const { collect, run } = await project.checkOut(SUITE, SYSTEM_PYTHON);
  const result = await collect("python3 -m unittest");
  expect(result).toMatchObject({ ending: "exit code 1", runners: ["unittest"] });
  expect(summarize(result)).toEqual([...IN_A, ...BROKEN]);
  expect(findTest(result, "Sum.test_fails")).toMatchObject({ line: 3, message: "AssertionError: 2 != 3" });
  expect(withoutTimes(result)).toBe(withoutTimes(await run("python3 -m unittest")));
});

test("unittest keeps going, however it is started", async ({ project }) => {
  const { collect } = await project.checkOut(SUITE, SYSTEM_PYTHON);
  const names = "tests.test_syntax tests.test_import tests.test_setup.Stored";
  const command = `python3 tests/test_a.py -f && python3 -m unittest -f ${names}`;
  const result = await collect(command, { keepGoing: true });
  expect(result.passed).toBe(true);
  expect(summarize(result)).toEqual([...IN_A, ...BROKEN]);
});

test("unittest runs only the files that are asked for", async ({ project }) => {
  const { collect } = await project.checkOut(SUITE, SYSTEM_PYTHON);
  const only = [{ file: "tests/test_import.py", name: "" }];
  const result = await collect("python3 tests/test_a.py && python3 -m unittest discover -s tests", { only });
  expect(summarize(result)).toEqual(["tests/test_import.py (file) failed"]);
});

test("Python finds the modules that it finds without the hook, and caches nothing among the hooks", async ({
  project,
}) => {
  const files = { "tools/show.py": "import sys\nprint(sys.path, sys.modules.get('sitecustomize'))\n" };
  const { collect, run } = await project.checkOut(files, { ...SYSTEM_PYTHON, kind: "none" });
  const command = "python3 tools/show.py; PYTHONPATH=src:$PYTHONPATH python3 tools/show.py";
  const result = await collect(command);
  expect(result).toMatchObject({ passed: true, runners: [], log: (await run(command)).log });
  const hooks = readdirSync(new URL("../../../src/checks/runners/python", import.meta.url), {
    recursive: true,
  });
  expect(hooks.filter((file) => file.endsWith(".pyc"))).toEqual([]);
});

test("the hooks add no program, and do nothing without a report or with one that they cannot use", async ({
  project,
}) => {
  const { collect, run } = await project.checkOut(SUITE, SYSTEM_PYTHON);
  const programs =
    "for name in go cargo uv poetry python; do command -v $name >/dev/null && echo $name; done";
  expect((await collect(programs)).log).toBe((await run(programs)).log);
  const command = "python3 tests/test_a.py Sum.test_fails";
  for (const report of ["", "/nowhere"]) {
    const result = await collect(`COPPICE_REPORT=${report} ${command}`, { keepGoing: true });
    expect(result).toMatchObject({
      ending: "exit code 1",
      runners: [],
      log: expect.stringContaining("2 != 3"),
    });
  }
});
