import { expect } from "vitest";
import { test } from "../projects.js";
import { summarize, SYSTEM_PYTHON } from "../runners/native.js";
import { CONDA } from "./toolchains.js";

const FILES = {
  "src/calc.py": "def double(n): return n\ndef unused():\n    return 0\n",
  "test_a.py": `import calc, os, unittest
class A(unittest.TestCase):
    def test_fails(self): assert calc.double(1) == 2
    def test_environment(self): assert "COPPICE_REPORT" not in os.environ
`,
  "test_b.py": "import unittest\nclass B(unittest.TestCase):\n    def test_passes(self): pass\n",
};
const RESULTS = [
  "test_a.py A::test_environment passed",
  "test_a.py A::test_fails failed",
  "test_b.py B::test_passes passed",
];
const SETTINGS = {
  env: { PATH: `${SYSTEM_PYTHON.env.PATH}:${CONDA}/bin`, PYTHONPATH: "src" },
  mounts: [CONDA],
};

test("pytest reports from a virtual environment, from uv and from the workers of xdist", async ({
  project,
}) => {
  const setup = `python3 -m venv --without-pip --system-site-packages .venv
    { echo "#!$PWD/.venv/bin/python"; tail -n +2 /usr/bin/pytest; } > .venv/bin/pytest; chmod +x .venv/bin/pytest`;
  const { collect } = await project.checkOut(FILES, { ...SETTINGS, setup });
  for (const command of [
    ".venv/bin/pytest -x",
    "PYTHONPATH=src uv run --offline pytest -x",
    "pytest -x -n 2",
  ]) {
    const result = await collect(command, { keepGoing: true });
    expect({ command, ...result }).toMatchObject({ command, passed: true, runners: ["pytest"] });
    expect(summarize(result)).toEqual(RESULTS);
  }
  const only = [{ file: "test_b.py", name: "" }];
  expect(summarize(await collect("pytest -n 2", { only }))).toEqual([RESULTS[2]]);
});

test("coverage does not measure the hooks, and too little of it still fails a run", async ({ project }) => {
  const { collect } = await project.checkOut(FILES, SETTINGS);
  const command = "python3 -m coverage run -m pytest && python3 -m coverage report --omit='/usr/*'";
  const measured = await collect(command, { keepGoing: true });
  expect(summarize(measured)).toEqual(RESULTS);
  expect(measured.log.match(/^\S+(?=\.py +\d)/gm)).toEqual(["src/calc", "test_a", "test_b"]);
  const strict = "pytest --cov=src --cov-fail-under=100";
  expect(await collect(strict, { keepGoing: true })).toMatchObject({ ending: "exit code 1" });
  expect(await collect(strict, { only: [{ file: "test_b.py", name: "" }] })).toMatchObject({ passed: true });
});

test("Django's runner reports as unittest, also from several processes", async ({ project }) => {
  const { collect } = await project.checkOut({ ...FILES, "settings.py": 'SECRET_KEY = "x"\n' }, SETTINGS);
  const command = "python3 -m django test --settings=settings";
  const results = RESULTS.map((line) => line.replace("::", "."));
  const result = await collect(`${command} --failfast`, { keepGoing: true });
  expect(result).toMatchObject({ passed: true, runners: ["unittest"] });
  expect(summarize(result)).toEqual(results);
  // Without the package tblib, Django cannot send a failure from one process to another.
  const parallel = await collect(`${command} --parallel 2 -k environment -k passes`);
  expect(summarize(parallel)).toEqual(results.toSpliced(1, 1));
});
