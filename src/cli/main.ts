#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { CommanderError } from "commander";
import { ConfigError } from "../text/errors.ts";
import { SandboxUnavailableError } from "../sandbox/probe.ts";
import { program } from "./program.ts";

const COULD_NOT_RUN = 2;
// This file runs from dist/src/cli.
const manifest = readFileSync(new URL("../../../package.json", import.meta.url), "utf8");
const { version, description }: { version: string; description: string } = JSON.parse(manifest);

try {
  await program.description(description).version(version).parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : COULD_NOT_RUN;
  } else {
    console.error(
      error instanceof ConfigError || error instanceof SandboxUnavailableError ? error.message : error,
    );
    process.exitCode = COULD_NOT_RUN;
  }
}
