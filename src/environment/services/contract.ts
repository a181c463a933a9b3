import type { Service } from "../../config/schema/environment.ts";

/** A service as clients see it, with the defaults filled in. An empty text stands for none. */
export interface Login {
  port: number;
  user: string;
  password: string;
  database: string;
  rootPassword?: string;
}

/** What a server's commands depend on, besides the login. */
export interface Host {
  version: string;
  confined: boolean;
  /** The commands run as root, which they never do in bubblewrap. */
  isRoot: boolean;
}

export interface ServerCommand {
  /** It runs in the data folder. In its words, `$PWD` stands for that, and `$TMPDIR` for the launch's own folder. */
  command: string[];
  /** Its standard input, and the only way by which a repository's text reaches it. */
  input?: string;
}

/** How to run one server in a launch. */
export interface ServerPlan {
  /** Runs first, if the data is a new copy of the template. */
  configure?: ServerCommand;
  start: ServerCommand;
  /** Added to `start` if the data is a new copy of the template. */
  configureOptions?: string[];
  /** Added to `start`, depending on whether the loopback has IPv6. */
  listenOptions: { ipv4: string[]; both: string[] };
  afterStart?: ServerCommand;
  /** Patterns for a line of its log. Only its own log tells that it, and no other program, has the port. */
  log: { ready: string; failure: string; client?: string };
  /** For a server whose log does not show clients. It succeeds only if none has connected before it. */
  checkUnused?: ServerCommand;
  stopSignal: NodeJS.Signals;
  /** A pattern for the files in the data folder that only a running server needs. */
  temporaryFiles?: string;
}

/** All that is particular to one kind of server. */
export interface ServiceKind {
  title: string;
  /** Of its URLs, with the usual one first. */
  schemes: [string, ...string[]];
  defaultPort: number;
  /** The variable that tells clients the port. */
  portVariable: string;
  getLogin(service: Service): Omit<Login, "port">;
  /** What leads the usual clients to it. */
  getVariables(login: Login, url: string): Record<string, string>;
  /** A shell script that makes the folder `data`. It knows nothing of any repository. */
  getTemplateScript?(host: Host): string;
  plan(login: Login, host: Host): ServerPlan;
}
