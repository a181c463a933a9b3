// A database that a step starts with Docker, or that an action starts, becomes one of Coppice's own services.
import { posix } from "node:path";
import { z } from "zod";
import type { Services } from "../../../config/schema/environment.ts";
import { tryOrUndefined } from "../../../text/errors.ts";
import { isOperand, takeOptions } from "../../syntax/shell.ts";
import { toJson } from "../parse/document.ts";
import type { Variables } from "../model.ts";
import type { ProjectFiles } from "./project-files.ts";
import { list, table, text, texts } from "../parse/schema.ts";
import { type Container, toService } from "../parse/services.ts";

const COMPOSE_FILES = ["compose", "docker-compose"].flatMap((stem) => [`${stem}.yaml`, `${stem}.yml`]);
const MAX_FILES = 4;
const MAX_VALUE_LENGTH = 200;
const SERVICE_ACTION = /(?:^|[/-])(postgres|redis|mysql|mariadb)(?:ql)?(?:-(?:github-)?action)?$/;

const toVariables = (lines: string[]): Variables =>
  Object.fromEntries(
    lines.flatMap((line) => {
      const [, name, value = ""] =
        /^(\w+)=["']?(.*?)["']?$/.exec(line.trim().slice(0, MAX_VALUE_LENGTH)) ?? [];
      return name ? [[name, value]] : [];
    }),
  );

const composeSchema = z.object({
  image: text,
  ports: list,
  environment: z.union([z.array(text).transform(toVariables), texts]).catch({}),
});

/** Only a container with a published port can be reached by the job's other steps. */
const toServices = (containers: Container[]): Services =>
  Object.fromEntries(
    containers
      .flatMap((each) => (each.ports.length > 0 ? [toService(each)] : []))
      .filter((each) => each !== undefined)
      .toReversed(),
  );

async function readCompose(args: string[], folder: string, files: ProjectFiles): Promise<Container[]> {
  const { values: named, rest } = takeOptions(args, /^(-f|--file)$/);
  const wanted = rest.slice(rest.indexOf("up") + 1).filter((word) => isOperand(word) && !/^\d+$/.test(word));
  const usual = [...COMPOSE_FILES, ...COMPOSE_FILES.map((name) => name.replace(".", ".override."))];
  const dotenv = toVariables(((await files.read(posix.join(folder, ".env"))) ?? "").split("\n"));
  const fill = (value: string) =>
    value
      .slice(0, MAX_VALUE_LENGTH)
      .replaceAll(
        /\$\{(\w+)(?::?-([^}]*)|[^}]*)\}/g,
        (_, name: string, fallback = "") => dotenv[name] ?? fallback,
      );
  const containers = new Map<string, Container>();
  for (const name of named.length > 0 ? named.slice(0, MAX_FILES) : usual) {
    const source = await files.read(posix.join(folder, name));
    const { services } = table.parse(source && tryOrUndefined((): unknown => JSON.parse(toJson(source))));
    for (const [id, value] of Object.entries(table.parse(services))) {
      if (wanted.length > 0 && !wanted.includes(id)) continue;
      const [{ image, ports, environment }, before] = [
        composeSchema.parse(table.parse(value)),
        containers.get(id),
      ];
      const env = Object.fromEntries(Object.entries(environment).map(([key, each]) => [key, fill(each)]));
      containers.set(id, {
        image: fill(image) || (before?.image ?? ""),
        ports: [...(before?.ports ?? []), ...ports.map(fill)],
        env: { ...before?.env, ...env },
      });
    }
  }
  return [...containers.values()];
}

/** The services among the containers that `docker run` or `docker compose up` starts. */
export async function readDockerServices(
  [, ...args]: string[],
  folder: string,
  files: ProjectFiles,
): Promise<Services> {
  if (args.includes("up")) return toServices(await readCompose(args, folder, files));
  const variables = takeOptions(args, /^(-e|--env)$/);
  const { values: ports, rest } = takeOptions(variables.rest, /^(-p|--publish)$/);
  const [, image = ""] = takeOptions(
    rest,
    /^(-v|--(name|volume|network|restart|health-[\w-]+))$/,
  ).rest.filter(isOperand);
  return toServices([{ image, ports, env: toVariables(variables.values) }]);
}

/** These actions name their inputs in many ways, such as `redis-port` and `postgresql password`. */
export function readActionServices(action: string, inputs: Variables): Services | undefined {
  const name = SERVICE_ACTION.exec(action)?.[1];
  if (!name) return undefined;
  const get = (ending: RegExp) => Object.entries(inputs).find(([key]) => ending.test(key))?.[1] ?? "";
  const prefix = name.toUpperCase();
  const port = { postgres: 5432, redis: 6379 }[name] ?? 3306;
  const env = {
    [`${prefix}_USER`]: get(/user(name)?$/),
    [`${prefix}_PASSWORD`]: get(/(?<!root.)password$/),
    [`${prefix}_ROOT_PASSWORD`]: get(/root.password$/),
    [`${prefix}_DB`]: get(/(db|database)$/),
  };
  return toServices([
    { image: `${name}:${get(/version$/)}`, ports: [`${get(/^(?!container).*port$/) || port}:${port}`], env },
  ]);
}
