import { assert, expect, onTestFinished, test } from "vitest";
import { writeFiles } from "../../support/files.js";
import { SECRET, startOperator } from "../../toolchains/all/registry.js";
import { sandboxWith } from "../fixtures.js";
import { openBareWorker, provideTools, runIn, startDeadEnd } from "./fixtures.js";

const QUICK = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
// A repository's own options must not displace the sandbox's.
const ENV = { MAVEN_OPTS: QUICK, GRADLE_OPTS: QUICK };
const pom = (body) => `<project><modelVersion>4.0.0</modelVersion>${body}</project>`;
const PARENT = "<groupId>shop</groupId><artifactId>parent</artifactId><version>1</version>";
const POM_PATH = "/maven/shop/parent/1/parent-1.pom";

const MAVEN = {
  files: { "pom.xml": pom(`<parent>${PARENT}<relativePath/></parent><artifactId>app</artifactId>`) },
  command: "mvn -B validate",
};
const GRADLE = {
  files: {
    "settings.gradle": "",
    "build.gradle": `repositories { mavenCentral() }
      configurations { wanted }
      dependencies { wanted 'shop:parent:1@pom' }
      configurations.wanted.resolve()`,
  },
  command: "gradle --no-daemon help",
};
const CASES = [
  ["Debian's Maven", undefined, MAVEN],
  ["the store's Maven", { java: "21", maven: "3.9" }, MAVEN],
  ["the store's Gradle", { java: "21", gradle: "*" }, GRADLE],
];

async function run(host, tools, { files, command }, more = "") {
  const sandbox = await (tools ? openBareWorker(host) : sandboxWith({}, { ...host, PATH: "/usr/bin" }));
  return runIn(sandbox, tools && (await provideTools(tools)), files, command + more, ENV);
}

test.for(CASES)(
  "%s uses the operator's mirror, without its password",
  { timeout: 900_000 },
  async ([, tools, project]) => {
    const { home, login, nearLogin, served, requests, close } = await startOperator();
    onTestFinished(close);
    served.set(POM_PATH, pom(`${PARENT}<packaging>pom</packaging>`));
    // Gradle uses no proxy for any address of loopback.
    writeFiles(home, {
      ".m2/settings.xml": `<settings>
      <servers><server><id>ours</id><username>me</username><password>${SECRET}</password></server></servers>
      <mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>${project === GRADLE ? nearLogin : login}/maven</url></mirror></mirrors>
    </settings>`,
    });
    const look = ` && ! grep -rs ${SECRET} /etc /run/coppice "$HOME"`;
    const { ending, log } = await run({ HOME: home }, tools, project, look);
    assert.deepEqual(ending, { kind: "exit", code: 0 }, log);
    expect(log).not.toContain(SECRET);
    expect(requests.map(({ url }) => url)).toContain(POM_PATH);
    expect(requests.filter(({ authorization }) => authorization)).toEqual([]);
  },
);

test.for(CASES)(
  "with no mirror, %s may reach its own default",
  { timeout: 900_000 },
  async ([, tools, project]) => {
    const { asked, HTTPS_PROXY } = await startDeadEnd();
    const { refusedHosts, log } = await run({ HTTPS_PROXY }, tools, project, "; curl -s https://other.test/");
    expect(refusedHosts).toEqual(["other.test"]);
    assert.strictEqual(asked.size, 1, log);
  },
);
