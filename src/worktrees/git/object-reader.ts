import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { Socket } from "node:net";

const IDLE_MS = 10_000;
const TIMEOUT_MINUTES = 10;
/** Any other reply says that the object is missing, or that its name is ambiguous. */
const FOUND = /^([0-9a-f]{40}) (\w+) (\d+)$/;

interface ObjectInfo {
  id: string;
  type: string;
  size: number;
}

interface GitObject extends ObjectInfo {
  content: Buffer;
}

interface Request {
  command: "info" | "contents";
  resolve(object?: GitObject): void;
  reject(error: Error): void;
}

/**
 * Reads objects through one `git cat-file --batch-command`, since starting git takes far longer than an answer. The
 * process ends when it is idle, and never keeps Node alive by itself. Git finds objects that were added after its start.
 */
export class ObjectReader {
  #process?: { child: ChildProcessWithoutNullStreams; idle: NodeJS.Timeout };
  readonly #requests = new Set<Request>();
  #chunks: Buffer[] = [];
  /** The bytes that the next reply still lacks, if its length is known. */
  #lacking = 0;

  constructor(private readonly start: (args: string[]) => ChildProcessWithoutNullStreams) {}

  /** A name is an id or a ref, with an optional suffix such as `^{tree}`. Undefined if there is no such object. */
  describe(name: string): Promise<ObjectInfo | undefined> {
    return this.#ask("info", name);
  }

  find(name: string): Promise<GitObject | undefined> {
    return this.#ask("contents", name);
  }

  async read(name: string): Promise<GitObject> {
    const object = await this.find(name);
    if (!object) throw new Error(`The mirror has no object ${name}.`);
    return object;
  }

  async #ask(command: Request["command"], name: string): Promise<GitObject | undefined> {
    if (/\s/.test(name)) throw new Error(`${JSON.stringify(name)} is not the name of an object.`);
    const { child, idle } = (this.#process ??= this.#open());
    idle.ref();
    child.stdin.write(`${command} ${name}\n`);
    return new Promise((resolve, reject) => this.#requests.add({ command, resolve, reject }));
  }

  #open() {
    const child = this.start(["cat-file", "--batch-command"]);
    const end = (reason: string) => {
      if (this.#process?.child !== child) return;
      [this.#process, this.#chunks, this.#lacking] = [undefined, [], 0];
      clearInterval(idle);
      child.stdin.end();
      for (const request of this.#requests) request.reject(new Error(`git cat-file failed: ${reason}`));
      this.#requests.clear();
    };
    let silentMs = 0;
    // Only this timer keeps Node alive, and only while a request waits.
    const idle = setInterval(() => {
      if (this.#requests.size === 0) return end("");
      if ((silentMs += IDLE_MS) < TIMEOUT_MINUTES * 60_000) return;
      end(`no answer for ${TIMEOUT_MINUTES} minutes`);
      child.kill("SIGKILL");
    }, IDLE_MS);
    for (const handle of [child.stdin, child.stdout, child.stderr])
      if (handle instanceof Socket) handle.unref();
    child.unref();
    let errors = "";
    child.stderr.on("data", (chunk: Buffer) => (errors = chunk.toString().trim()));
    child.stdin.on("error", () => {});
    child
      .on("error", (error) => end(error.message))
      .on("close", (code, signal) => end(errors || String(code ?? signal)));
    child.stdout.on("data", (chunk: Buffer) => {
      if (this.#process?.child !== child) return;
      silentMs = 0;
      this.#receive(chunk);
      if (this.#requests.size === 0) idle.refresh().unref();
    });
    return { child, idle };
  }

  /** A reply is one line. For `contents`, the object and a line end follow it. */
  #receive(chunk: Buffer): void {
    this.#chunks.push(chunk);
    if ((this.#lacking -= chunk.length) > 0) return;
    let rest = Buffer.concat(this.#chunks);
    for (const request of this.#requests) {
      const start = rest.indexOf("\n") + 1;
      if (start === 0) break;
      const [, id, type = "", size] = FOUND.exec(rest.toString("latin1", 0, start - 1)) ?? [];
      const end = id && request.command === "contents" ? start + Number(size) + 1 : start;
      if ((this.#lacking = end - rest.length) > 0) break;
      request.resolve(
        id ? { id, type, size: Number(size), content: rest.subarray(start, end - 1) } : undefined,
      );
      this.#requests.delete(request);
      rest = rest.subarray(end);
    }
    this.#chunks = [rest];
  }
}
