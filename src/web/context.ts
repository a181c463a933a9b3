import type { Context } from "hono";
import type { Logger } from "pino";
import type { KnownRepository } from "../engine/records/directory.ts";
import type { Engine } from "../engine/engine.ts";
import type { GitHub } from "../github/client/client.ts";
import type { SignIn } from "../github/app/sign-in.ts";
import type { HarnessNames } from "../threads/model/inputs.ts";
import { HttpError } from "./base-app.ts";

export interface DashboardDeps {
  engine: Engine;
  github: GitHub;
  /** Absent without the App's client id and secret. */
  signIn?: SignIn;
  /** GitHub's own pages. */
  website: string;
  publicUrl?: string;
  offer(this: void): Promise<HarnessNames>;
  /** What no page may show. */
  secrets(this: void): Promise<string[]>;
  log: Logger;
}

export interface Viewer {
  /** Absent for the operator. */
  login?: string;
  /** What the browser's cookie holds. */
  secret: string;
  /** What its forms must carry. */
  formToken: string;
  /** The ids of the repositories that a person can write to. The operator sees all. */
  writable?: number[];
}

export interface DashboardEnv {
  Variables: { backing: DashboardDeps; viewer: Viewer };
}

export type RequestContext = Context<DashboardEnv>;

/** The same for what is hidden and for what does not exist. */
export const notFound = () =>
  new HttpError(404, "Not found", "There is no such page, or you cannot write to its repository.");

const canSee = ({ writable }: Viewer, { id }: KnownRepository) => writable?.includes(id) ?? true;

export async function readVisibleRepositories({
  var: { backing, viewer },
}: RequestContext): Promise<KnownRepository[]> {
  return (await backing.engine.directory.all()).filter((listed) => canSee(viewer, listed));
}

/** The repository that the path names. */
export async function requireRepository(c: RequestContext): Promise<KnownRepository> {
  const listed = await c.var.backing.engine.directory.get(Number(c.req.param("repo")));
  if (!listed || !canSee(c.var.viewer, listed)) throw notFound();
  return listed;
}

export const threadPath = (repo: number, thread: string) => `/threads/${repo}/${thread}`;
