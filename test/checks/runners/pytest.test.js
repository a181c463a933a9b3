import { expect } from "vitest";
import { test } from "../projects.js";
import { openBase } from "../suites.js";
import { findTest, summarize, SYSTEM_PYTHON, withoutTimes } from "./native.js";

// Loading the plug-ins that happen to be installed would take most of the time.
const SETTINGS = { env: { ...SYSTEM_PYTHON.env, PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1" } };

const SUITE = {
  "app/pytest.ini": "[pytest]\naddopts = --doctest-modules\n",
  "app/calc.py": 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a + b\n',
  "app/tests/test_a.py": `import pytest, unittest
def test_fails(): assert 1 + 1 == 3
@pytest.mark.parametrize("n", [1, 2])
def test_each(n): pass
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_xfail(): assert False
@pytest.mark.xfail
def test_xpass(): pass
@pytest.fixture
def leaky():
    yield
    raise OSError("left open")
def test_teardown(leaky): pass
class Old(unittest.TestCase):
    def test_style(self): pass
`,
  "app/tests/test_import.py": "from calc import subtract\n",
  "app/tests/test_setup.py": `def setup_module(): raise OSError("no database")
def test_one(): pass
def test_two(): pass
`,
};

test("pytest reports each test, and ends and prints as it does without the hook", async ({ project }) => {
  const { collect, run } = await project.checkOut(SUITE, SETTINGS);
  const command = "cd app && python3 -m pytest --continue-on-collection-errors --tb=line --junitxml=own.xml";
  const result = await collect(`${command}; code=$?; test -s own.xml && exit $code`);
  expect(result).toMatchObject({ ending: "exit code 1", runners: ["pytest"] });
  expect(summarize(result)).toEqual([
    "app/calc.py calc.add passed",
    "app/tests/test_a.py Old::test_style passed",
    "app/tests/test_a.py test_each[1] passed",
    "app/tests/test_a.py test_each[2] passed",
    "app/tests/test_a.py test_fails failed",
    "app/tests/test_a.py test_skipped skipped",
    "app/tests/test_a.py test_teardown failed",
    "app/tests/test_a.py test_xfail skipped",
    "app/tests/test_a.py test_xpass skipped",
    "app/tests/test_import.py (file) failed",
    "app/tests/test_setup.py (file) failed",
  ]);
  expect(findTest(result, "test_fails")).toMatchObject({ line: 2, message: "assert (1 + 1) == 3" });
  expect(result.tests.filter(({ inline }) => inline).map(({ name }) => name)).toEqual(["calc.add"]);
  expect(findTest(result, "").message).toContain("cannot import name 'subtract'");
  expect(withoutTimes(result)).toBe(withoutTimes(await run(command)));
});

test("pytest keeps going past failed tests, but not past any other failure", async ({ project }) => {
  const stop = 'import pytest\ndef test_fails(): assert False\ndef test_stops(): pytest.exit("stop", 1)\n';
  const { collect } = await project.checkOut({ ...SUITE, "test_stop.py": stop }, SETTINGS);
  const result = await collect("pytest -qx app && echo next && pytest -q test_stop.py", { keepGoing: true });
  expect(result.log).toContain("\nnext\n");
  expect(result.ending).toBe("exit code 1");
  expect(result.tests).toHaveLength(12);
});

test("pytest runs only the files that are asked for, and that the command would run", async ({ project }) => {
  const { collect } = await project.checkOut(SUITE, SETTINGS);
  const only = [{ file: "app/tests/test_a.py", name: "test_each[1]" }];
  const result = await collect("pytest -q app -k each && pytest -q app/tests/test_import.py", { only });
  expect(result.passed).toBe(true);
  expect(summarize(result)).toEqual([
    "app/tests/test_a.py test_each[1] passed",
    "app/tests/test_a.py test_each[2] passed",
  ]);
});

test("a test of pytest sees nothing of the hook, and the results before a sudden exit are kept", async ({
  project,
}) => {
  const { collect } = await project.checkOut(
    {
      "src/sitecustomize.py": "import builtins\nbuiltins.CUSTOMIZED = True\n",
      "inner.py": "def test_inner(): assert False\n",
      Makefile: "test:\n\tPYTHONPATH=src pytest -q\n",
      "test_a.py": `import os, pytest, re
def test_environment():
    assert CUSTOMIZED and os.environ["PYTHONPATH"] == "src"
    assert not re.search("COPPICE_|/hooks", str(os.environ))
def test_starts_pytest(): assert pytest.main(["inner.py"]) == 1
def test_exits(): os._exit(0)
def test_later(): pass
`,
    },
    SETTINGS,
  );
  // As a virtual environment does, this puts a folder with pytest before the shims.
  const result = await collect("mkdir bin; ln -s /usr/bin/pytest bin; PATH=$PWD/bin:$PATH; make test", {
    keepGoing: true,
  });
  expect(summarize(result)).toEqual([
    "test_a.py test_environment passed",
    "test_a.py test_starts_pytest passed",
  ]);
});

test("with pytest, a fix with a new test is proved, and a skipped test is dropped", async ({ project }) => {
  const tests = "import calc, pytest\ndef test_zero(): assert calc.double(0) == 0\n";
  const files = { "calc.py": "def double(n): return n\n", "test_calc.py": tests };
  const base = openBase(project, files, "pytest", SETTINGS);
  const fix = {
    "calc.py": "def double(n): return 2 * n\n",
    "test_calc.py": `${tests}def test_two(): assert calc.double(2) == 4\n`,
  };
  expect(await base.summarize(fix)).toEqual({ verdict: "proved", proving: ["test_two"] });
  const skip = {
    "test_calc.py": `${tests.replace("def", "@pytest.mark.skip\ndef")}def test_other(): pass\n`,
  };
  expect(await base.summarize(skip)).toEqual({ verdict: "weakened", dropped: ["test_zero"] });
});
