import { existsSync, realpathSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { readProcFile } from "./caps/proc.ts";
import type { EnvVars } from "./contract.ts";

/** Relative to the built file. */
const PROFILE = fileURLToPath(new URL("../../../deploy/coppice.apparmor", import.meta.url));
const INSTALLED_PROFILE = "/etc/apparmor.d/coppice";
/** Ubuntu 25.04 brings the second. Two profiles for one program conflict. */
const PROFILE_FILES = [INSTALLED_PROFILE, "/etc/apparmor.d/bwrap-userns-restrict", "/etc/apparmor.d/bwrap"];
/** The program that the profile applies to. */
const PROFILED_BWRAP = "/usr/bin/bwrap";
const RESTRICTION = "kernel.apparmor_restrict_unprivileged_userns";
const CAP_SYS_ADMIN = 1n << 21n;

/** Settings that turn user namespaces off at 0, each with a value that turns them on. */
const SWITCHES = { "kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15_000 };

/** A file's text. Undefined if it does not exist, and empty if it may not be read. */
type ReadFile = (path: string) => string | undefined;

const readSystemFile: ReadFile = (path) => (existsSync(path) ? readProcFile(path) : undefined);

/** What decides whether this process may make namespaces. A container shows the settings of its host's kernel. */
export function readHost(env: EnvVars, read = readSystemFile) {
  const readSetting = (name: string) => read(`/proc/sys/${name.replace(".", "/")}`)?.trim();
  const status = read("/proc/self/status") ?? "";
  const capabilities = BigInt(`0x${/^CapEff:\s*(\w+)/m.exec(status)?.[1] ?? 0}`);
  const label = read("/proc/self/attr/apparmor/current") ?? read("/proc/self/attr/current") ?? "";
  return {
    isContainer:
      ["/.dockerenv", "/run/.containerenv"].some((path) => read(path) !== undefined) ||
      env.KUBERNETES_SERVICE_HOST !== undefined,
    isHostedRunner: env.RUNNER_ENVIRONMENT === "github-hosted",
    isRestricted: (readSetting(RESTRICTION) ?? "0") !== "0" && (capabilities & CAP_SYS_ADMIN) === 0n,
    switchedOff: Object.entries(SWITCHES).filter(([name]) => readSetting(name) === "0"),
    profileFile: PROFILE_FILES.find((path) => read(path) !== undefined),
    runsInProfile: label.startsWith("coppice "),
    isConfined: label.includes("(enforce)"),
    hasSeccomp: /^Seccomp:\s*2/m.test(status),
    // The fifth field is where a mount is. One on binfmt_misc, an empty folder, covers nothing.
    isProcCovered: /^(\S+ ){4}\/proc\/(?!sys\/fs\/binfmt_misc )\S/m.test(read("/proc/self/mountinfo") ?? ""),
  };
}

type Host = ReturnType<typeof readHost>;

const quote = (path: string) => (/^[\w./@-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`);
const LOAD = `sudo apparmor_parser -r ${INSTALLED_PROFILE}`;
const adviseInstall = (profile: string) =>
  `\`sudo install -m 644 ${profile} ${INSTALLED_PROFILE} && ${LOAD}\``;

const OTHER_CAUSES =
  "no seccomp filter forbids them, nor systemd's `RestrictNamespaces=`, and that nothing covers a part of /proc, as `ProtectKernelTunables=` does.";

function explainRestriction(host: Host, bwrap: string): string {
  const cause = `restricts user namespaces (\`${RESTRICTION}\`), as Ubuntu does from 24.04 on.`;
  if (host.isHostedRunner) {
    const step = `add a step before this one: \`run: sudo sysctl ${RESTRICTION}=0\`.`;
    return host.isContainer
      ? `The runner's AppArmor ${cause} A container cannot change that, so run this job with no \`container:\`, and ${step}`
      : `The runner's AppArmor ${cause} Each job gets a new machine, so ${step}`;
  }
  if (host.isContainer) {
    return (
      `The host's AppArmor ${cause} That holds with \`apparmor=unconfined\` too. On the host, in Coppice's deploy ` +
      `folder, run ${adviseInstall("coppice.apparmor")}. Then add \`APPARMOR_PROFILE=coppice\` to .env there and run ` +
      "`docker compose up --detach`, or start the container with `--security-opt apparmor=coppice`. This lasts over a reboot."
    );
  }
  const edit = `Put ${bwrap} in place of ${PROFILED_BWRAP} in ${INSTALLED_PROFILE}, and run \`${LOAD}\`.`;
  if (host.profileFile && bwrap === PROFILED_BWRAP) {
    return (
      `AppArmor ${cause} ${host.profileFile} allows them once it is loaded: run \`sudo apparmor_parser -r ${host.profileFile}\`, ` +
      `and \`sudo systemctl enable apparmor\` to load it at each boot. If it is loaded, see that ${OTHER_CAUSES}`
    );
  }
  if (host.profileFile === INSTALLED_PROFILE)
    return `AppArmor ${cause} Coppice's profile does not apply to this bubblewrap. ${edit}`;
  const install = `AppArmor ${cause} Allow them for bubblewrap with ${adviseInstall(quote(PROFILE))}. This lasts over a reboot.`;
  return bwrap === PROFILED_BWRAP ? install : `${install} ${edit}`;
}

function explainSwitch({ isContainer }: Host, [name, value]: [string, number]): string {
  const file = "/etc/sysctl.d/99-coppice.conf";
  return (
    `The kernel has user namespaces turned off (\`${name}\` is 0). ${isContainer ? "On the host, run" : "Run"} ` +
    `\`echo ${name}=${value} | sudo tee -a ${file} && sudo sysctl -p ${file}\`. This lasts over a reboot.`
  );
}

/** Names only the options that the container lacks. */
function explainContainer(host: Host): string[] {
  const missing = [
    host.hasSeccomp && "seccomp",
    // Under the restriction, Coppice's profile is advised instead.
    host.isConfined && !host.isRestricted && "apparmor",
    host.isProcCovered && "systempaths",
  ].filter(Boolean);
  if (missing.length === 0) return [];
  const options = missing.map((name) => `--security-opt ${name}=unconfined`).join(" ");
  return [`This container keeps bubblewrap from using user namespaces. Start it with \`${options}\`.`];
}

/** Every cause that `host` shows for a failure of bubblewrap, each with its fix. */
export function explainFailure(host: Host, bwrap: string): string {
  const causes = [
    ...(host.isContainer ? explainContainer(host) : []),
    ...host.switchedOff.map((setting) => explainSwitch(host, setting)),
    ...(host.isRestricted && !host.runsInProfile ? [explainRestriction(host, bwrap)] : []),
  ];
  if (causes.length > 0) return causes.join(" ");
  return host.isContainer
    ? "It needs user namespaces, and this container's options allow them. See that the host does too: its kernel's log (`sudo dmesg`) shows what AppArmor or SELinux refused."
    : `It needs user namespaces. See that ${OTHER_CAUSES}`;
}

export const diagnose = (bwrap: string, env: EnvVars) => explainFailure(readHost(env), realpathSync(bwrap));
