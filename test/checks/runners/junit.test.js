import { expect } from "vitest";
import { findReportGlobs } from "../../../src/checks/junit.ts";
import { test } from "../projects.js";
import { findTest, summarize, SYSTEM_PYTHON } from "./native.js";

const suite = (...cases) => `<testsuite name="all">\n${cases.join("\n")}\n</testsuite>\n`;
const passing = (name) => suite(`<testcase classname="Unknown" name="${name}"/>`);

/** Has a command write each of `written`, whose keys are paths. */
async function collectReports(project, written, files = {}) {
  const kept = Object.entries(written).map(([path, text]) => [`kept/${path}.txt`, text]);
  const { collect } = await project.checkOut({ ...files, ...Object.fromEntries(kept) });
  const copies = Object.keys(written).map(
    (path) => `mkdir -p "$(dirname ${path})"; cp kept/${path}.txt ${path}`,
  );
  return collect(copies.join("; "), { reports: ["**/*.xml"] });
}

test("JUnit XML is read in the forms that runners write", async ({ project }) => {
  const result = await collectReports(
    project,
    {
      "api/target/TEST-sum.xml": `\uFEFF<?xml version="1.0"?>\n${suite(
        '<testcase classname="shop.SumTest" name="adds &lt;1&gt; &amp; 2"/>',
        '<testcase classname="shop.SumTest$Large" name="overflows"><error><![CDATA[\u001B[31ma &lt; b\u001B[0m]]></error></testcase>',
        '<testcase classname="shop.SumTest" name="retried"><flakyFailure message="once"/><system-out><![CDATA[<testcase name="printed"/>]]></system-out></testcase>',
        '<testcase classname="shop.SumTest" name="later"><skipped/></testcase>',
        '<testcase classname="shop.StoreTest" name="initializationError"><failure message="no database"/></testcase>',
      )}`,
      "spec.xml": `<testsuites><testsuite name="cart"><testsuite name="empty" file="/workspace/spec/cart.rb">
        <testcase name="costs 0" line="7"><failure message="&#27;[1mgot&#10;1">trace</failure></testcase>
        </testsuite></testsuite></testsuites>`,
      "cut.xml":
        '<testsuite><testcase classname="Lost" name="whole"></testcase><testcase name="cut"><failure mess',
      "other.xml": "<project><<",
    },
    {
      "api/src/test/java/shop/SumTest.java": "",
      "web/src/test/java/shop/SumTest.java": "",
      "api/src/test/kotlin/StoreTest.kt": "",
      "spec/cart.rb": "",
    },
  );
  expect(result).toMatchObject({ passed: true, runners: ["junit"], log: "" });
  expect(summarize(result)).toEqual([
    " Lost > whole passed",
    "api/src/test/java/shop/SumTest.java Large > overflows failed",
    "api/src/test/java/shop/SumTest.java adds <1> & 2 passed",
    "api/src/test/java/shop/SumTest.java later skipped",
    "api/src/test/java/shop/SumTest.java retried passed",
    "api/src/test/kotlin/StoreTest.kt (file) failed",
    "spec/cart.rb cart > empty > costs 0 failed",
  ]);
  expect(findTest(result, "Large > overflows").message).toBe("a &lt; b");
  expect(findTest(result, "cart > empty > costs 0")).toMatchObject({ line: 7, message: "got\n1" });
});

test("only the reports that this run wrote count, and a glob is no more than a glob", async ({ project }) => {
  const { collect, run } = await project.checkOut({
    ".gitignore": "out\n",
    "out/committed.xml": passing("committed"),
    "first.txt": passing("first"),
    "second.txt": passing("second"),
  });
  const reports = ["../*.xml", "--error-unmatch", "$(touch made)'", "out/*.xml"];
  expect(summarize(await collect("cp first.txt out/1.xml", { reports }))).toEqual([
    " Unknown > first passed",
  ]);
  const second = await collect("cp second.txt out/2.xml; ln -s 2.xml out/link.xml; exit 4", { reports });
  expect(second).toMatchObject({ ending: "exit code 4", tests: [{ name: "Unknown > second" }] });
  expect((await run("test ! -e made")).passed).toBe(true);
});

test("reports that are too large together give no results", async ({ project }) => {
  const { collect } = await project.checkOut({ "small.txt": passing("small") });
  const result = await collect("cp small.txt small.xml; truncate -s 33M large.xml", { reports: ["*.xml"] });
  expect(result).toMatchObject({ passed: true, runners: [], tests: [] });
});

test("tests that a hook has reported are not counted again from their XML", async ({ project }) => {
  const files = { "test_a.py": "def test_one(): pass\n", "other.txt": passing("other") };
  const { collect } = await project.checkOut(files, SYSTEM_PYTHON);
  const command = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest --junitxml=py.xml && cp other.txt other.xml";
  const result = await collect(command, { reports: ["*.xml"] });
  expect(summarize(result)).toEqual([" Unknown > other passed", "test_a.py test_one passed"]);
});

test("the folders of Maven and Gradle are searched only in their projects", async ({ project }) => {
  const find = (file) => findReportGlobs(project.mirror, project.commit({ [file]: "" }), ["own.xml"]);
  expect(await find("package.json")).toEqual(["own.xml"]);
  expect(await find("api/pom.xml")).toContain("**/surefire-reports/TEST-*.xml");
  expect(await find("build.gradle.kts")).toEqual(["own.xml", "**/build/test-results/**/*.xml"]);
});
