import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

/** Loads what a server with a worker loads at its start, and then keeps many objects, as a busy process does. */
const PROGRAM = `
  import { Session } from "node:inspector";
  import { getHeapSpaceStatistics } from "node:v8";
  const load = (name) => import(new URL(name, ${JSON.stringify(new URL("../../dist/src/server/", import.meta.url))}));
  const readYoung = () => getHeapSpaceStatistics().find((one) => one.space_name === "new_space").space_size;

  const formats = [];
  for (const name of ["NumberFormat", "ListFormat", "DateTimeFormat", "Collator"])
    Intl[name] = new Proxy(Intl[name], { construct: (Format, args) => (formats.push(name), new Format(...args)) });
  const { tuneV8ForStart, tuneV8ForWork } = await load("v8.js");
  tuneV8ForStart();
  for (const name of ["start.js", "worker-deps.js", "running-app.js"]) await load(name);
  const atStart = readYoung();
  tuneV8ForWork();
  globalThis.kept = Array.from({ length: 1_000_000 }, (_, index) => ({ index }));
  const whenBusy = readYoung();

  const packages = new Set();
  const session = new Session();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => packages.add(params.url.split("node_modules/").at(-1).split("/")[0]));
  session.post("Debugger.enable");
  console.log(JSON.stringify({ formats, atStart, whenBusy, packages: [...packages] }));
`;

test("the start takes no memory for what only some jobs need, and V8 knows its flags", async () => {
  const args = ["--input-type=module", "--eval", PROGRAM];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env: {} });
  const { formats, atStart, whenBusy, packages } = JSON.parse(stdout);

  expect(stderr).toBe("");
  expect(formats).toEqual([]);
  expect(packages).toContain("bullmq");
  const seldomUsed = [
    "unbash",
    "fast-xml-parser",
    "jsonc-parser",
    "hono",
    "lowlight",
    "undici",
    "simple-git",
  ];
  expect(seldomUsed.filter((name) => packages.includes(name))).toEqual([]);
  expect(atStart).toBeLessThanOrEqual(8 * 2 ** 20);
  expect(whenBusy).toBeGreaterThan(atStart);
});

test.each([
  [[], true],
  [["--no-opt"], false],
])("with the flags %j, whether V8 optimises code after the start is %s", async (flags, optimises) => {
  const program = `
    import * as v8 from ${JSON.stringify(new URL("../../dist/src/server/v8.js", import.meta.url))};
    v8.tuneV8ForStart();
    v8.tuneV8ForWork();
    for (let index = 0; index < 3e7; index++) globalThis.rest = index % 7;
  `;
  const args = [...flags, "--trace-opt", "--single-threaded", "--input-type=module", "--eval", program];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: {} });
  expect(/completed.*TURBOFAN/.test(stdout)).toBe(optimises);
});
