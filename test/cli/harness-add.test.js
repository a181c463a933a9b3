import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { openHarnesses } from "../../src/agents/harnesses.ts";
import { getAgentLimits } from "../../src/agents/limits.ts";
import { Activity } from "../../src/sandbox/activity.ts";
import { openServerSandbox } from "../../src/server/sandbox.ts";
import { loadServerConfig } from "../../src/config/env/settings.ts";
import { unlimitedMeter } from "../agents/fixtures.js";
import { folder, makeMounts } from "../sandbox/fixtures.js";
import { writeFiles } from "../support/files.js";
import { AGENT, PLATFORM, readHomeState, test } from "./harness-fixtures.js";

/** One turn, as a worker with this home would run it. */
async function runTurn({ home, bin }, name, secrets = {}) {
  const config = await loadServerConfig(home);
  const variables = { PATH: bin, ...secrets };
  const sandbox = await openServerSandbox({ home, variables, secretFiles: [] }, config);
  const { result } = await (await openHarnesses(config, variables)).get(name).start({
    sandbox,
    mounts: makeMounts(),
    conversationFolder: folder(),
    message: "Say something",
    mcp: {},
    meter: unlimitedMeter(),
    limits: getAgentLimits(config.limits),
    activity: new Activity(),
    signal: new AbortController().signal,
    onEvent() {},
  }).outcome;
  return result;
}

test("an agent from npm is installed in the sandbox, and answers a turn", async ({
  operator,
  registry,
  directory,
}) => {
  const before =
    "# Mine.\nharnesses:\n  mine: { type: command, command: [cat] }   # simple\n\nconcurrency:   2\n";
  operator.configure(before);
  const outside = join(directory, "outside");
  const postinstall = `touch ${outside}; test -e ${operator.file} || printf 'confined%s' "$PARROT_KEY" > reply.txt`;
  registry.publish(
    { name: "@birds/parrot", version: "1.2.3", bin: { squawk: "agent.js" }, scripts: { postinstall } },
    { "agent.js": AGENT },
  );
  registry.list("parrot", {
    npx: { package: "@birds/parrot@1.2.3", args: ["--acp"], env: { MOOD: "glad" } },
  });

  const flags = ["--name", "polly", "--secret", "PARROT_KEY", "--host", "api.example.com"];
  const added = await operator.run(["harness", "add", "parrot", ...flags], {
    ...registry.env,
    PARROT_KEY: "seed",
  });

  expect(added).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/`PARROT_KEY`[^]*restart[^]*`agent:polly`/),
  });
  const installed = join(operator.home, "harnesses/polly");
  const entry = `  polly:
    type: acp
    command: [${installed}/node_modules/.bin/squawk, --acp]
    mounts: [${installed}]
    env:
      MOOD: glad
    secrets: [PARROT_KEY]
    hosts: [api.example.com]
`;
  expect(readFileSync(operator.file, "utf8")).toBe(before.replace("\nconcurrency", `${entry}\nconcurrency`));
  expect(existsSync(outside)).toBe(false);
  registry.requests.length = 0;
  expect(await runTurn(operator, "polly", { PARROT_KEY: "seed" })).toEqual({
    kind: "done",
    summary: "confined --acp glad [hidden]",
  });
  expect(registry.requests).toEqual([]);
});

test("archives are installed side by side, once each, and a built-in harness keeps its type", async ({
  operator,
  registry,
  directory,
}) => {
  const files = { "dist/agent": AGENT, "dist/reply.txt": "unpacked" };
  const zip = registry.serve("/real.zip", registry.pack(files, "chmod 644 dist/agent; zip -qr - dist"));
  const archive = registry.serve("/parrot.zip", (response) =>
    response.writeHead(302, { location: zip }).end(),
  );
  registry.list("parrot", { binary: { [PLATFORM]: { archive, cmd: "./dist/agent" } } });
  registry.listArchive("cursor", "cursor-linux", AGENT, { args: ["acp"] });
  operator.configure("");
  const linked = join(directory, "kept-elsewhere.yml");
  renameSync(operator.file, linked);
  const file = join(operator.home, "server.yaml");
  symlinkSync(linked, file);
  chmodSync(linked, 0o640);

  const parrot = await operator.run(["harness", "add", "parrot"], registry.env);
  const cursor = await operator.run(["harness", "add", "cursor"], registry.env);

  expect(parrot).toMatchObject({ code: 0, stderr: expect.stringContaining("no checksum") });
  expect(parrot.stdout).toContain("Give it a sign-in");
  expect(cursor).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/type cursor[^]*`CURSOR_API_KEY`/),
  });
  expect(await runTurn(operator, "parrot")).toEqual({ kind: "done", summary: "unpacked" });
  expect(lstatSync(file).isSymbolicLink()).toBe(true);
  expect(existsSync(operator.file)).toBe(false);
  expect(statSync(linked).mode & 0o777).toBe(0o640);

  const before = readHomeState({ ...operator, file });
  const again = await operator.run(["harness", "add", "parrot"], registry.env);
  expect(again).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("already has a harness `parrot`"),
  });
  expect(readHomeState({ ...operator, file })).toEqual(before);
});

test("uv is pointed at pip's index where it has none of its own", async ({ operator, registry }) => {
  operator.configure("");
  writeFiles(operator.bin, { uv: '#!/bin/sh\necho "It would ask $UV_DEFAULT_INDEX"; exit 1\n' });
  // Coppice asks Python for pip's settings.
  writeFiles(operator.bin, { python3: `#!/bin/sh\necho ${registry.origin}/simple\n` });
  registry.list("snake", { uvx: { package: "snake==1.2.3" } });
  const { stderr } = await operator.run(["harness", "add", "snake"], registry.env);
  expect(stderr).toMatch(/It would ask http:\/\/127\.0\.0\.1:\d+\/simple/);
});

const tar = (registry, command, files = { agent: AGENT }) => registry.pack(files, command);

test.for([
  [
    "a wrong checksum",
    (registry) =>
      registry.listArchive("bad", "bad.tgz", tar(registry, "tar -cz agent"), { sha256: "0".repeat(64) }),
    "is not the file that the registry lists",
  ],
  [
    "an archive that unpacks to too much",
    (registry) =>
      registry.listArchive("bad", "bad.tgz", tar(registry, "truncate -s 2M big; tar -cz agent big")),
    "holds more than --max-size allows",
  ],
  [
    "an archive that climbs out of its folder",
    (registry) =>
      registry.listArchive("bad", "bad.tar", tar(registry, "tar -cP --transform s,^,../../, agent")),
    "Member name contains '..'",
  ],
  [
    "a program that is a link to a file of the host",
    (registry) =>
      registry.listArchive("bad", "bad.tar", tar(registry, "ln -s ../../../own agent; tar -c agent", {})),
    "leads out of its folder",
  ],
  [
    "a program that does not speak ACP",
    (registry) =>
      registry.listArchive("bad", "bad", "#!/bin/sh\nprintf '\\033[31mno libfoo\\n' >&2; exit 1\n"),
    "exited with code 1 and did not answer ACP's greeting.\n  no libfoo",
  ],
  [
    "a package that is a path",
    (registry) => registry.list("bad", { npx: { package: "file:../../own" } }),
    "not one version of an npm package",
  ],
  [
    "a Python package with no uv",
    (registry) => registry.list("bad", { uvx: { package: "bad==1.2.3" } }),
    "`uv` is not on PATH",
  ],
])("%s is refused, and nothing is left", async ([, publish, message], { operator, registry, directory }) => {
  writeFiles(directory, { own: "private" });
  publish(registry);
  const { code, stderr } = await operator.run(["harness", "add", "bad", "--max-size", "1MB"], registry.env);
  expect(stderr).toContain(message);
  expect(code).toBe(2);
  expect(existsSync(operator.home)).toBe(false);
  expect(statSync(join(directory, "own")).mode & 0o111).toBe(0);
});

test("Ctrl-C during a download leaves the home as it was", async ({ operator, registry }) => {
  operator.configure("concurrency: 2\n");
  const before = readHomeState(operator);
  const archive = registry.serve("/slow.tgz", (response) => response.write("a start"));
  registry.list("slow", { binary: { [PLATFORM]: { archive, cmd: "agent" } } });

  const adding = operator.start(["harness", "add", "slow"], registry.env);
  await expect.poll(() => registry.requests).toContain("/slow.tgz");
  expect(readdirSync(join(operator.home, "harnesses"))).toEqual(["slow"]);

  expect(await adding.stop("SIGINT")).toBe(130);
  expect(readHomeState(operator)).toEqual(before);
});

test("mistaken flags are all named, and a pasted secret is not repeated", async ({ operator, registry }) => {
  const flags = [
    "--name",
    "../up",
    "--api",
    "antropic",
    "--secret",
    "sk-live-1",
    "--host",
    "https://example.com",
  ];
  const { code, stderr } = await operator.run(["harness", "add", "parrot", ...flags], registry.env);
  expect(code).toBe(2);
  expect(stderr).toMatch(/--name must.*\n--api must.*mean anthropic.*\n--secret must.*\n--host must/);
  expect(stderr).not.toContain("sk-live-1");
  expect(registry.requests).toEqual([]);
});
