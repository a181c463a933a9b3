import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { openSandbox } from "../../../src/sandbox/open.ts";
import { resolve } from "../../environment/resolve.js";
import { expectGreenThenRed } from "../../environment/shapes.js";
import { test } from "../../support/fixtures.js";
import { openTestStore } from "../../support/tool-store.js";

const json = JSON.stringify;

const script = (runner) => ({
  "word.js": 'export const word = "hello";\n',
  "word.test.js": `import assert from "node:assert";
import { test } from "${runner}";
import { word } from "./word.js";
test("greets", () => assert.equal(word, "hello"));
`,
});
const inScript = { source: "word.js", check: "word.test.js" };

const inJava = { source: "src/main/java/Word.java", check: "src/test/java/WordTest.java" };
const java = {
  [inJava.source]: 'class Word { static String get() { return "hello"; } }\n',
  [inJava.check]: `public class WordTest {
  @org.junit.Test public void greets() { org.junit.Assert.assertEquals("hello", Word.get()); }
}
`,
};

/** Debian's packages make up a repository, so neither Maven nor Gradle needs a network. */
const REPOSITORY = "/usr/share/maven-repo";
function plugin(name) {
  const versions = readdirSync(`${REPOSITORY}/org/apache/maven/plugins/maven-${name}-plugin`);
  const version = versions.toSorted(new Intl.Collator("en", { numeric: true }).compare).at(-1);
  return `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
}
const FAILING_WRAPPER = "#!/bin/sh\nexit 1\n";

const PROJECTS = {
  Bun: {
    files: { "package.json": json({ type: "module" }), "bunfig.toml": "", ...script("bun:test") },
    ...inScript,
  },
  Deno: { files: { "deno.json": "{}", ...script("node:test") }, ...inScript },
  "Yarn 4": {
    files: {
      "package.json": json({
        type: "module",
        packageManager: "yarn@4.4.1",
        scripts: { test: "node --test" },
      }),
      ...script("node:test"),
    },
    ...inScript,
    build: 'test "$(yarn --version)" = 4.4.1',
  },
  Poetry: {
    files: {
      "pyproject.toml": `[tool.poetry]
package-mode = false
dependencies.python = "^3.9"
[tool.poetry.group.test]
optional = true
dependencies = {}
`,
      "word.py": 'WORD = "hello"\n',
      "tests/test_word.py": `import unittest, word
class Words(unittest.TestCase):
    def test_greets(self): self.assertEqual(word.WORD, "hello")
`,
    },
    source: "word.py",
    check: "tests/test_word.py",
    build: "test -f poetry.lock && .venv/bin/python -c 'import word'",
  },
  Maven: {
    files: {
      mvnw: FAILING_WRAPPER,
      ".mvn/maven.config": `--offline\n-Dmaven.repo.local=${REPOSITORY}\n`,
      "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
  <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
  <build><plugins>${["resources", "compiler", "surefire"].map(plugin).join("")}</plugins></build>
</project>`,
      ...java,
    },
    ...inJava,
    build: "mvn --quiet compile",
  },
  Gradle: {
    files: {
      gradlew: FAILING_WRAPPER,
      "gradle/wrapper/gradle-wrapper.properties":
        "distributionUrl=https\\://example.com/gradle-8.11.1-bin.zip\n",
      "build.gradle": `plugins { id "java" }
dependencies { testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar") }
`,
      ...java,
    },
    ...inJava,
    build: "gradle --version | grep 8.11.1",
  },
};

/** The worker of the tests lacks this machine's settings for registries, so its tools are put into the store first. */
async function installTools(files) {
  const store = openTestStore(await openSandbox({ kind: "bubblewrap", allow: [], mounts: [], hidden: [] }));
  for (const [name, version] of Object.entries((await resolve({}, files)).tools)) {
    const tool = await store.provide(name, version, new AbortController().signal);
    expect(tool.reason ?? tool.mismatch, `${name} ${version}`).toBeUndefined();
  }
}

test.for(Object.keys(PROJECTS))(
  "with no commands in its config, a project of %s reaches a green PR, which a wrong word turns red",
  { timeout: 900_000 },
  async (name, { newRepo }) => {
    await installTools(PROJECTS[name].files);
    await expectGreenThenRed(newRepo, { failing: "greets", ...PROJECTS[name] });
  },
);
