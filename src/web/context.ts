import type { Context } from "hono";
import type { Logger } from "pino";
import type { Listed } from "../engine/records/directory.ts";
import type { Engine } from "../engine/engine.ts";
import type { GitHub } from "../github/repository.ts";
import type { SignIn } from "../github/app/sign-in.ts";
import type { Offer } from "../threads/model/inputs.ts";
import { Refusal } from "./base-app.ts";

export interface Backing {
  engine: Engine;
  github: GitHub;
  /** Absent without the App's client id and secret. */
  signIn?: SignIn;
  /** GitHub's own pages. */
  website: string;
  publicUrl?: string;
  offer(this: void): Promise<Offer>;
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

export interface Dashboard {
  Variables: { backing: Backing; viewer: Viewer };
}

export type Visit = Context<Dashboard>;

/** The same for what is hidden and for what does not exist. */
export const notFound = () =>
  new Refusal(404, "Not found", "There is no such page, or you cannot write to its repository.");

const sees = ({ writable }: Viewer, { id }: Listed) => writable?.includes(id) ?? true;

export async function repositoriesOf({ var: { backing, viewer } }: Visit): Promise<Listed[]> {
  return (await backing.engine.directory.all()).filter((listed) => sees(viewer, listed));
}

/** The repository that the path names. */
export async function repositoryOf(c: Visit): Promise<Listed> {
  const listed = await c.var.backing.engine.directory.get(Number(c.req.param("repo")));
  if (!listed || !sees(c.var.viewer, listed)) throw notFound();
  return listed;
}

export const threadPath = (repo: number, thread: string) => `/threads/${repo}/${thread}`;
