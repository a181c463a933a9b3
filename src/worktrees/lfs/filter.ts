import { mkdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { NODE } from "../../sandbox/variables.ts";

const FILE = "lfs-filter.cjs";

const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Git starts it only for a path with `filter=lfs`. `objects` is where the sandbox has the mirror's objects. */
export const filterCommand = (objects: string) =>
  `${quoted(NODE)} ${quoted(`${objects}/info/${FILE}`)} "$(git rev-parse --git-path objects)"`;

/** The script is stored among the mirror's objects, which every sandbox has mounted already. */
export async function installFilter(mirror: string): Promise<void> {
  const folder = join(mirror, "objects", "info");
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "tmp_filter"), `(${filter.toString()})(process.argv[2]);\n`);
  await rename(join(folder, "tmp_filter"), join(folder, FILE));
}

/**
 * A long-running git filter. It runs in the sandbox from its own source text, so it can use nothing else in this file.
 * Unlike git-lfs, it never contacts a server, obeys no file of the checkout, and does not copy content that the worker
 * has. It reads from `lfs` in the borrowed object folders, and writes new content to `lfs` in its own.
 */
function filter(objects: string): void {
  const fs = process.getBuiltinModule("node:fs");
  const { createHash, randomUUID } = process.getBuiltinModule("node:crypto");
  const MAX_PACKET = 65_516;
  const MAX_BUFFERED = 2 ** 25;
  const own = `${objects}/lfs`;
  const alternates = `${objects}/info/alternates`;
  const borrowed = (fs.existsSync(alternates) ? fs.readFileSync(alternates, "utf8") : "")
    .split("\n")
    .flatMap((folder) => (folder ? `${folder}/lfs` : []));

  function read(length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    for (let at = 0, count; at < length; at += count) {
      count = fs.readSync(0, bytes, at, length - at, null);
      if (count === 0) process.exit();
    }
    return bytes;
  }
  function* packets() {
    for (let length; (length = Number.parseInt(read(4).toString(), 16)) > 0;) yield read(length - 4);
  }
  function send(bytes: Buffer): void {
    for (let at = 0; at < bytes.length; at += MAX_PACKET) {
      const part = bytes.subarray(at, at + MAX_PACKET);
      const length = (part.length + 4).toString(16).padStart(4, "0");
      fs.writeFileSync(1, Buffer.concat([Buffer.from(length), part]));
    }
  }
  function sendList(...lines: string[]): void {
    for (const line of lines) send(Buffer.from(`${line}\n`));
    fs.writeFileSync(1, "0000");
  }

  function clean(): Buffer {
    const hash = createHash("sha256");
    const partial = `${own}/tmp_${randomUUID()}`;
    const buffered: Buffer[] = [];
    let size = 0;
    const spill = () => {
      fs.mkdirSync(own, { recursive: true });
      fs.appendFileSync(partial, Buffer.concat(buffered.splice(0)));
    };
    for (const packet of packets()) {
      hash.update(packet);
      buffered.push(packet);
      if ((size += packet.length) > MAX_BUFFERED) spill();
    }
    const small = size < 1024 ? Buffer.concat(buffered) : undefined;
    if (small && (size === 0 || small.toString().startsWith("version https://git-lfs"))) return small;
    const oid = hash.digest("hex");
    // The first borrowed folder is the worker's. Any other may be an agent's, and is not trusted.
    if ([own, ...borrowed.slice(0, 1)].some((store) => fs.existsSync(`${store}/${oid}`))) {
      fs.rmSync(partial, { force: true });
    } else {
      spill();
      fs.renameSync(partial, `${own}/${oid}`);
    }
    return Buffer.from(`version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${size}\n`);
  }

  function smudge(pointer: Buffer): void {
    const text = pointer.length < 1024 ? pointer.toString() : "";
    const oid = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\noid sha256:(\w{64})\nsize \d+\n$/.exec(
      text,
    )?.[1];
    const file = oid && [...borrowed, own].map((store) => `${store}/${oid}`).find(fs.existsSync);
    if (oid && !file) fs.writeFileSync(2, `The Git LFS object ${oid} is not here, so its pointer stays.\n`);
    if (!file) return send(pointer);
    const source = fs.openSync(file, "r");
    const part = Buffer.allocUnsafe(MAX_PACKET);
    for (let count; (count = fs.readSync(source, part)) > 0;) send(part.subarray(0, count));
    fs.closeSync(source);
  }

  Array.from(packets());
  sendList("git-filter-server", "version=2");
  Array.from(packets());
  sendList("capability=clean", "capability=smudge");
  for (;;) {
    const cleans = Array.from(packets(), String).includes("command=clean\n");
    const content = cleans ? clean() : Buffer.concat([...packets()]);
    sendList("status=success");
    if (cleans) send(content);
    else smudge(content);
    // One list ends the content, and an empty one leaves the status as it is.
    sendList();
    sendList();
  }
}
