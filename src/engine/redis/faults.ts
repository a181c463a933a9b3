/** The fields of INFO. `refusal` is Redis's answer to a command that its user may not run. */
export type RedisInfo = Record<string, string | undefined>;

/** Why Coppice does not start on a Redis. `doctor` reports the same. */
export interface Fault {
  topic: "version" | "mode" | "access" | "eviction" | "writes";
  text: string;
  fix: string;
  /** A backup or a status can still be read from it. */
  allowsReading?: true;
}

export const OLDEST_VERSION = "6.2";

/** A text that is no version gives NaN, and so is not too old. */
function toRank(version: string): number {
  const [major = NaN, minor = 0] = version.split(".").map((part) => parseInt(part, 10));
  return 1000 * major + minor;
}

export const isTooOld = (version: string) => toRank(version) < toRank(OLDEST_VERSION);

export const describeTooOld = (version: string) =>
  `has version ${version}, which lacks \`SET … PXAT\` and \`ZINTER\`. Coppice needs Redis ${OLDEST_VERSION} or later, or Valkey.`;

export const getVersion = (info: RedisInfo) => info.valkey_version ?? info.redis_version ?? "unknown";

export const adviseSetting = (setting: string) => `Put \`${setting}\` in its config, and restart it.`;

export function findFaults(info: RedisInfo): Fault[] {
  const mode = info.server_mode ?? info.redis_mode;
  if (mode === "sentinel") {
    const fix = "Set REDIS_URL to an address that always leads to the primary.";
    return [{ topic: "mode", text: "It is a Sentinel, which stores no data.", fix }];
  }
  const faults: Fault[] = [];
  const version = getVersion(info);
  if (isTooOld(version))
    faults.push({ topic: "version", text: `It ${describeTooOld(version)}`, fix: "Upgrade it." });
  if (mode === "cluster" || info.cluster_enabled === "1") {
    faults.push({
      topic: "mode",
      text: "It is a Redis Cluster, which cannot change keys of several slots in one write, as Coppice does.",
      fix: "Set REDIS_URL to a Redis with cluster mode off (`cluster-enabled no`). That one may have replicas.",
    });
  }
  if (info.refusal) {
    faults.push({
      topic: "access",
      text: `It refuses what Coppice needs (${info.refusal}).`,
      fix: "Its user needs scripts, and the keys and channels `coppice:*`. For the whole `ACL SETUSER` command, see Coppice's docs/operate/redis.md#the-acl",
      allowsReading: true,
    });
  }
  const policy = info.maxmemory_policy;
  if (policy !== undefined && policy !== "noeviction") {
    const fix = adviseSetting("maxmemory-policy noeviction");
    faults.push({ topic: "eviction", text: `It may evict keys (${policy}), and so lose work.`, fix });
  }
  if (info.role === "slave") {
    const text = "It is a replica, which takes no writes.";
    faults.push({ topic: "writes", text, fix: "Set REDIS_URL to its primary.", allowsReading: true });
  }
  return faults;
}
