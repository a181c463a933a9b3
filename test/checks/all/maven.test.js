import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { findReportGlobs } from "../../../src/checks/junit.ts";
import { test } from "../projects.js";
import { findTest, summarize } from "../runners/native.js";

/** Debian's packages make up a repository, so Maven needs no network. */
const REPOSITORY = "/usr/share/maven-repo";
const MVN = `mvn -B -o -Dmaven.repo.local=${REPOSITORY} test`;
// These options make Java start sooner.
const env = { MAVEN_OPTS: "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC" };
const SETTINGS = { env };

function plugin(name) {
  const versions = readdirSync(`${REPOSITORY}/org/apache/maven/plugins/maven-${name}-plugin`);
  const version = versions.toSorted(new Intl.Collator("en", { numeric: true }).compare).at(-1);
  return `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
}

const PARENT = "<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>";
const pom = (body) => `<project><modelVersion>4.0.0</modelVersion>${body}</project>`;
const child = (name) => pom(`<parent>${PARENT}</parent><artifactId>${name}</artifactId>`);
const testClass = (name, body) => `package shop;\nimport org.junit.*;\npublic class ${name} {\n${body}\n}\n`;

const FILES = {
  "pom.xml":
    pom(`${PARENT}<packaging>pom</packaging><modules><module>api</module><module>web</module></modules>
    <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
    <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
    <build><plugins>${["resources", "compiler", "surefire"].map(plugin).join("")}</plugins></build>`),
  "api/pom.xml": child("api"),
  "api/src/test/java/shop/SumTest.java": testClass(
    "SumTest",
    "@Test public void fails() { Assert.assertEquals(3, 1 + 1); }\n@Ignore @Test public void later() {}",
  ),
  "api/src/test/java/shop/StoreTest.java": testClass(
    "StoreTest",
    '@BeforeClass public static void open() { throw new Error("no database"); }\n@Test public void saves() {}',
  ),
  "web/pom.xml": child("web"),
  "web/src/test/java/shop/PageTest.java": testClass(
    "PageTest",
    '@Test public void renders() { if (System.getenv("CRASH") != null) Runtime.getRuntime().halt(0); }',
  ),
};
const IN_API = [
  "api/src/test/java/shop/StoreTest.java (file) failed",
  "api/src/test/java/shop/SumTest.java fails failed",
  "api/src/test/java/shop/SumTest.java later skipped",
];

test(
  "Maven's reports are found, and it goes on to its next module only for failures that they show",
  { timeout: 600_000 },
  async ({ project }) => {
    const reports = await findReportGlobs(project.mirror, project.commit(FILES));
    const { collect } = await project.checkOut(FILES, SETTINGS);
    const goingOn = await collect(MVN, { reports, keepGoing: true });
    expect(goingOn).toMatchObject({
      passed: true,
      runners: ["junit"],
      log: expect.stringContaining("BUILD SUCCESS"),
    });
    expect(summarize(goingOn)).toEqual([...IN_API, "web/src/test/java/shop/PageTest.java renders passed"]);
    expect(findTest(goingOn, "fails").message).toBe("expected:<3> but was:<2>");

    const stopped = await collect(MVN, { reports });
    expect(stopped.ending).toBe("exit code 1");
    expect(summarize(stopped)).toEqual(IN_API);

    const unreported = await collect(`${MVN} -pl api -q -DdisableXmlReport`, { reports, keepGoing: true });
    expect(unreported).toMatchObject({ passed: false, tests: [] });
    const crashed = await collect(`CRASH=1 ${MVN} -pl web`, { reports, keepGoing: true });
    expect(crashed.passed).toBe(false);
  },
);
