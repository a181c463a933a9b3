import type { Ecosystem } from "../project.ts";
import { cargo } from "./cargo.ts";
import { cmake } from "./cmake.ts";
import { deno } from "./deno.ts";
import { go } from "./go.ts";
import { gradle } from "./gradle.ts";
import { maven } from "./maven.ts";
import { node } from "./node.ts";
import { pip } from "./pip.ts";
import { poetry } from "./poetry.ts";
import { uv } from "./uv.ts";

export interface Language {
  /** A folder has one project in each language: that of the first ecosystem with tests, or else of the first. */
  ecosystems: Ecosystem[];
  /** Finds its programs in a command or a Makefile. */
  programs: RegExp;
  /** Finds a command that installs a project's dependencies. */
  install?: RegExp;
  /** Its own tests are used even if a Makefile has the target `test`. */
  winsOverMake?: boolean;
  /** Its tests run only after its own `setup`, since another install may put the packages elsewhere. */
  needsOwnSetup?: boolean;
}

const python: Ecosystem = async (root, files) =>
  (await uv(root, files)) ?? (await poetry(root, files)) ?? pip(root, files);

export const LANGUAGES: Language[] = [
  {
    ecosystems: [node, deno],
    programs: /\b(node|np[mx]|pnpm|yarn|bunx?|deno)\b/i,
    // An install with `-g`, or with the name of a package, is not the project's.
    install:
      /\b((npm|pnpm|yarn|bun|deno)( -\S+( [^\s-]\S*)?){0,5} (ci|i|install|clean-install)|yarn)(?![^\n;&|]{0,200} (-g|--global)\b)( +-\S+( [^\s&|;-]\S*)?){0,20} *($|[;&|)])/m,
    winsOverMake: true,
  },
  {
    ecosystems: [python],
    programs: /\b(python3?|pytest|pip3?|uv|poetry)\b/i,
    install:
      /\b(uv sync|(poetry|pdm|pipenv) (install|sync)|pip3? install\b[^\n;&|]{0,300} ['"]?(-r|-e|--requirement|--editable|--group|\.))/,
    needsOwnSetup: true,
  },
  { ecosystems: [cargo], programs: /\bcargo\b/i, install: /\bcargo fetch\b/ },
  { ecosystems: [go], programs: /\bgo\b/i, install: /\bgo (mod download|get)\b/ },
  { ecosystems: [maven, gradle], programs: /\b(mvn|gradle)w?\b/i, install: /\b(mvn|gradle)w?\b/ },
  // The Makefile beside a CMakeLists.txt is often a small one, for those who lack CMake.
  { ecosystems: [cmake], programs: /\b(cmake|ctest)\b/i, winsOverMake: true },
];
