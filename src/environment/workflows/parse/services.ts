import { z } from "zod";
import type { Service, ServiceName, Services } from "../../../config/schema/environment.ts";
import { ANY_VERSION, normalizeVersion } from "../../../config/schema/versions.ts";
import type { Table } from "./expressions.ts";
import type { Variables } from "../model.ts";
import { list, table, text, texts } from "./schema.ts";
import { isKnown, markUnknown } from "../unknown.ts";

const MAX_VALUE_LENGTH = 200;
const PORTS: Record<ServiceName, number> = { postgres: 5432, redis: 6379, mysql: 3306 };
/** `hasOwnVersions` is for a variant whose tags are not versions of the server that Coppice starts. */
const IMAGES: { pattern: RegExp; name: ServiceName; hasOwnVersions?: boolean }[] = [
  { pattern: /^(postgres(ql)?|postgis|pgvector|timescaledb(-ha)?)$/, name: "postgres" },
  { pattern: /^redis(-stack(-server)?)?$/, name: "redis" },
  { pattern: /^(valkey|keydb)$/, name: "redis", hasOwnVersions: true },
  { pattern: /^(mysql|percona)(-server)?$/, name: "mysql" },
  { pattern: /^mariadb$/, name: "mysql", hasOwnVersions: true },
];

const containerSchema = z.object({ image: text, env: texts, ports: list });
export type Container = z.output<typeof containerSchema>;

export const toContainer = (value: unknown): Container =>
  containerSchema.parse(typeof value === "string" ? { image: value } : table.parse(value));

export function splitImage(image: string): { name: string; tag: string } {
  const [name = "", tag = ""] = (image.split("@")[0]?.split("/").at(-1) ?? "").split(":");
  return { name, tag };
}

function readAccount(name: ServiceName, env: Variables): Omit<Service, "version"> {
  const find = (pattern: RegExp) =>
    Object.entries(env).find(
      ([key, value]) =>
        pattern.test(key) && value !== "" && value.length <= MAX_VALUE_LENGTH && isKnown(value),
    )?.[1];
  const isTrusting = name === "postgres" && env.POSTGRES_HOST_AUTH_METHOD === "trust";
  const prefix = { postgres: "POSTGRES(QL)?", redis: "(REDIS|VALKEY)", mysql: "(MYSQL|MARIADB)" }[name];
  const get = (suffix: string) => find(new RegExp(`^${prefix}_(${suffix})$`));
  if (name === "redis") return { password: get("PASSWORD") };
  const account = {
    user: get("USER(NAME)?"),
    password: isTrusting ? undefined : get("PASSWORD"),
    database: get("DB|DATABASE"),
  };
  const rootPassword = get("ROOT_PASSWORD");
  if (name === "postgres") return account;
  return account.user && account.user !== "root"
    ? { ...account, rootPassword }
    : { ...account, user: undefined, password: rootPassword };
}

/** The service that Coppice starts in place of a container. A job in a container reaches the service's own port. */
export function toService(
  { image, env, ports }: Container,
  isInContainer = false,
): [ServiceName, Service] | undefined {
  const { name: written, tag } = splitImage(image);
  const known = IMAGES.find(({ pattern }) => pattern.test(written));
  if (!known) return undefined;
  const { name, hasOwnVersions } = known;
  const number =
    /pg(\d+)/.exec(tag)?.[1] ??
    /^\d+(\.\d+)*/.exec(tag)?.[0] ??
    (tag === "latest" || tag === "" ? "latest" : "");
  const version = (hasOwnVersions ? undefined : normalizeVersion(number)) ?? ANY_VERSION;
  const mapping = new RegExp(`(?:^|:)(\\d{1,5}):${PORTS[name]}(/tcp)?$`);
  const mapped = isInContainer ? 0 : Number(ports.map((each) => mapping.exec(each)?.[1]).find(Boolean) ?? 0);
  const port = mapped > 0 && mapped < 65_536 ? mapped : PORTS[name];
  const settings = Object.entries({ port, ...readAccount(name, env) }).filter(
    ([, value]) => value !== undefined,
  );
  return [name, { version, ...Object.fromEntries(settings) }];
}

export interface JobServices {
  services: Services;
  otherServices: string[];
  /** `job.services` for expressions. */
  context: Table;
  /** The names by which a job in a container reaches its services. */
  hosts: string[];
}

export function readServices(written: unknown, isInContainer: boolean): JobServices {
  const result: JobServices = { services: {}, otherServices: [], context: {}, hosts: [] };
  for (const [id, value] of Object.entries(table.parse(written))) {
    const container = toContainer(value);
    // A matrix turns a service off by giving it no image.
    if (container.image === "") continue;
    const [name, service] = toService(container, isInContainer) ?? [];
    if (!name || !service || result.services[name]) {
      result.otherServices.push(name ? `second ${name}` : splitImage(container.image).name);
      result.context[id] = markUnknown(`job.services.${id}`);
      continue;
    }
    result.services[name] = service;
    const port = String(service.port);
    result.context[id] = { id: markUnknown(`job.services.${id}.id`), ports: { [PORTS[name]]: port } };
    if (isInContainer && /^[\w-]+$/.test(id)) result.hosts.push(id);
  }
  return result;
}

/** A service's name is often its user's name too, so it is replaced only where a host stands. */
export function useLocalhost(value: string, hosts: string[], name = ""): string {
  if (hosts.length === 0) return value;
  const before = String.raw`@|\w://(?![^/\s]{0,200}@)|\(|(?:-h|--host)[ =]?|(?:host|server)=`;
  const start = /host|server|addr|url/i.test(name) ? "|^(?![\\w-]+://)" : "";
  return value.replaceAll(
    new RegExp(`(?<=${before}${start})(${hosts.join("|")})(?![\\w.-])`, "gi"),
    "localhost",
  );
}
