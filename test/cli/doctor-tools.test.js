import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { findProgram } from "../../src/sandbox/program.ts";
import { writeFiles } from "../support/files.js";
import { findingsAbout, findSystemProgram, test } from "./doctor-fixtures.js";

test("each installer must reach its registry, and the store's size and last failure are shown", async ({
  operator,
  registry,
}) => {
  symlinkSync(findSystemProgram("npm"), join(operator.bin, "npm"));
  symlinkSync(await findProgram("micromamba", process.env.PATH), join(operator.bin, "micromamba"));
  const yarn = {
    name: "yarn",
    "dist-tags": { latest: "1.0.0" },
    versions: { "1.0.0": { name: "yarn", version: "1.0.0" } },
  };
  registry.serve("/yarn", JSON.stringify(yarn));
  operator.configure("limits: { tools: 100MB }");
  writeFiles(join(operator.home, "tools"), {
    "installed/node/24.0.0/ready": String(95 * 2 ** 20),
    "last-failure.log": "go 1.26.3\nrefused by http://me:secret@mirror.example/t/secret/go\n",
  });

  const { json, stdout } = await operator.run(["doctor", "--json"], {
    ...registry.env,
    MAMBA_CHANNEL_ALIAS: registry.origin,
  });

  expect(json.findings.filter(({ subject }) => subject === "tools")).toMatchObject([
    { topic: "micromamba", level: "warning", log: expect.arrayContaining([expect.stringContaining("404")]) },
    { topic: "npm", level: "fine" },
    { topic: "store", level: "warning", facts: { tools: 1 }, fix: expect.stringContaining("`limits.tools`") },
    {
      topic: "last-failure",
      text: expect.stringContaining("go 1.26.3"),
      log: ["refused by http://***@mirror.example/t/***/go"],
    },
  ]);
  expect(findingsAbout(json, "tools", "store")[0].text).toContain("takes 95 MB of 100 MB");
  expect(stdout).not.toContain("secret@");
});
