import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { explainFailure, readHost } from "../../dist/src/sandbox/diagnose.js";

const RESTRICTION = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const LABEL = "/proc/self/attr/apparmor/current";
const status = (seccomp, capabilities = "0000000000000000") =>
  `Name:\tnode\nCapEff:\t${capabilities}\nNoNewPrivs:\t1\nSeccomp:\t${seccomp}\nSeccomp_filters:\t0\n`;
const PROC = "22 28 0:21 / /proc rw,nosuid - proc proc rw\n";

const DEBIAN = {
  "/proc/self/status": status(0),
  "/proc/self/mountinfo": `${PROC}36 22 0:31 / /proc/sys/fs/binfmt_misc rw - autofs systemd-1 rw\n`,
  "/proc/sys/kernel/unprivileged_userns_clone": "1\n",
  "/proc/sys/user/max_user_namespaces": "63000\n",
  [LABEL]: "unconfined\n",
};
const UBUNTU = { ...DEBIAN, [RESTRICTION]: "1\n" };
const COMPOSE = { "/.dockerenv": "" };
const DOCKER = {
  ...COMPOSE,
  "/proc/self/status": status(2),
  "/proc/self/mountinfo": `${PROC}40 22 0:21 /sys /proc/sys ro - proc proc rw\n`,
  [LABEL]: "docker-default (enforce)\n",
};

const explain = (files, { env = {}, bwrap = "/usr/bin/bwrap" } = {}) =>
  explainFailure(
    readHost(env, (path) => files[path]),
    bwrap,
  );
const listOptions = (text) => [...text.matchAll(/--security-opt (\w+=\w+)/g)].map(([, option]) => option);

test.for([
  [
    "Docker's defaults",
    { ...DEBIAN, ...DOCKER },
    ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined"],
  ],
  [
    "Docker's defaults on Ubuntu",
    { ...UBUNTU, ...DOCKER },
    ["seccomp=unconfined", "systempaths=unconfined", "apparmor=coppice"],
  ],
  ["our Compose file on Ubuntu", { ...UBUNTU, ...COMPOSE }, ["apparmor=coppice"]],
  ["a setting that it may not read", { ...UBUNTU, ...COMPOSE, [RESTRICTION]: "" }, ["apparmor=coppice"]],
  [
    "our profile, but a filter",
    { ...UBUNTU, ...COMPOSE, [LABEL]: "coppice (unconfined)\n", "/proc/self/status": status(2) },
    ["seccomp=unconfined"],
  ],
  ["every option", { ...UBUNTU, ...COMPOSE, [LABEL]: "coppice (unconfined)\n" }, []],
])("a container with %s is told only what it lacks", ([, files, options]) => {
  expect(listOptions(explain(files))).toEqual(options);
});

test("a worker in Compose on Ubuntu is sent to the host, with a variable and a profile that deploy/ has", () => {
  const text = explain({ ...UBUNTU, ...COMPOSE });
  expect(text).toMatch(/^The host's AppArmor restricts user namespaces/);
  const readDeploy = (name) => readFileSync(new URL(`../../deploy/${name}`, import.meta.url), "utf8");
  const [, file] = /install -m 644 (\S+) \/etc\/apparmor\.d\//.exec(text);
  const [, variable, profile] = /`(\w+)=(\w+)` to \.env/.exec(text);
  expect(readDeploy(file)).toMatch(new RegExp(`^profile ${profile} /usr/bin/bwrap .*\\{\\s+userns,`, "m"));
  const { worker } = parse(readDeploy("compose.yml")).services;
  expect(worker.security_opt).toContain(`apparmor=\${${variable}:-unconfined}`);
});

test("an Ubuntu host is given the package's profile, and is not told to install it twice", () => {
  const [, file] =
    /sudo install -m 644 '?(.+?)'? \/etc\/apparmor\.d\/coppice && sudo apparmor_parser -r/.exec(
      explain(UBUNTU),
    );
  expect(readFileSync(file, "utf8")).toContain("userns,");

  const installed = { ...UBUNTU, "/etc/apparmor.d/coppice": "" };
  expect(explain(installed)).toContain("/etc/apparmor.d/coppice allows them once it is loaded");
  expect(explain({ ...UBUNTU, "/etc/apparmor.d/bwrap-userns-restrict": "" })).not.toContain("sudo install");
  expect(explain(installed)).not.toContain("sudo install");
  for (const files of [UBUNTU, installed])
    expect(explain(files, { bwrap: "/opt/bin/bwrap" })).toContain(
      "Put /opt/bin/bwrap in place of /usr/bin/bwrap",
    );
});

test("a job on GitHub's runner is given a step, and one on a runner of its own the profile", () => {
  const onRunner = (RUNNER_ENVIRONMENT) => explain(UBUNTU, { env: { RUNNER_ENVIRONMENT } });
  expect(onRunner("github-hosted")).toContain(
    "`run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
  );
  const env = { RUNNER_ENVIRONMENT: "github-hosted" };
  expect(explain({ ...UBUNTU, ...COMPOSE }, { env })).toContain("run this job with no `container:`");
  expect(onRunner("self-hosted")).toBe(explain(UBUNTU));
});

test("AppArmor is not blamed where it restricts nothing", () => {
  expect(explain({ ...UBUNTU, [RESTRICTION]: "0\n" })).not.toContain("AppArmor");
  expect(explain({ ...UBUNTU, "/proc/self/status": status(0, "000001ffffffffff") })).not.toContain(
    "AppArmor",
  );
});

test("a setting of the kernel is changed for good, and on the host", () => {
  const off = { ...DEBIAN, "/proc/sys/user/max_user_namespaces": "0\n" };
  expect(explain(off)).toContain("Run `echo user.max_user_namespaces=15000 | sudo tee -a /etc/sysctl.d/");
  expect(explain({ ...off, ...COMPOSE })).toContain("On the host, run `echo user.max_user_namespaces=");
  expect(explain({ ...DEBIAN, "/proc/sys/kernel/unprivileged_userns_clone": "0\n" })).toContain(
    "echo kernel.unprivileged_userns_clone=1",
  );
});
