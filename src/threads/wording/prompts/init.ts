import type { ConfigFile } from "../../../config/read/repository-file.ts";
import type { Commands } from "../../../config/schema/commands.ts";
import { SERVICE_NAMES, TOOL_NAMES } from "../../../config/schema/environment.ts";
import type { Thread } from "../../model/documents.ts";
import { bullets, excerpt, paragraphs } from "../format.ts";
import type { Assignment } from "./assignments.ts";

const KEYS = [
  `\`tools\`: versions, such as \`{ node: 24, python: "3.12" }\`, which Coppice installs. It knows only ${TOOL_NAMES.join(", ")}.`,
  `\`services\`: fresh servers on localhost, such as \`{ postgres: 16 }\` or \`{ postgres: { version: 16, port: 5432, user: app, password: app, database: test } }\`. It knows only ${SERVICE_NAMES.join(", ")}.`,
  "`env`: variables for `setup`, `verify` and agents. No secrets. If you set `verify`, repeat those of the workflows that it needs.",
  "`setup`: one shell command that installs the dependencies, or `none`. Its new files and $HOME are kept. There is no sudo and no Docker.",
  "`verify`: a list of shell commands that must pass, such as the linter, the type check and the tests. Each starts at the root in a new shell, in order. `none` and `ci` are refused.",
  "`test-reports`: globs of the JUnit XML files that `verify` writes, for a test runner that Coppice does not know.",
];

const TEST_RULES = [
  "Tests must really run: Coppice counts them. It knows vitest, jest, mocha, node:test, pytest, unittest, go test, cargo test, Maven and Gradle. Any other runner needs `test-reports`.",
  "Check what the project's own CI checks, as far as that can run here. Do not hide a failure, leave out tests that fail, or write a report by hand. If the code itself fails its checks, or they need what you cannot have, say so with `ask`.",
].join("\n\n");

function describeCommands({ tools, services, env, setup, verify, reports }: Commands): string {
  const keys = { tools, services, env, setup, verify, "test-reports": reports };
  const lines = Object.entries(keys).flatMap(([key, value]) =>
    value ? `${key}: ${JSON.stringify(value)}` : [],
  );
  return excerpt(lines.join("\n"), 20_000);
}

interface Present {
  path: string;
  /** The owner's file, if the repository has none of its own. */
  inherited?: ConfigFile;
  commands: Commands;
}

export function forInit(
  init: NonNullable<Thread["init"]>,
  { path, inherited, commands }: Present,
): Assignment {
  const left = commands.leftToCi.map(({ step, reason }) => `${step}: ${reason}`);
  return {
    goal: `\`${path}\` makes the project's checks run and pass. Coppice replays it in a clean checkout, and opens a pull request only if every command passes there. Otherwise you get the log.`,
    testRules: TEST_RULES,
    sections: {
      "What you may change": paragraphs(
        `Only \`${path}\`, and in it only these keys. One that you leave out is detected. Remove any other file that your commands leave, unless git ignores it.`,
        bullets(KEYS),
        "A tool or service that you add is not there in this turn. End the turn to have it tried; if the replay fails, your next turn has it.",
      ),
      "The config that the repository inherits":
        inherited?.text &&
        paragraphs(
          `It is ${inherited.name}. The new file replaces it whole, so copy all its other keys, except \`schedules\`, \`digest\` and \`delegation.from\`, which are not inherited.`,
          excerpt(inherited.text, 70_000),
        ),
      "What Coppice runs now, as configured or detected": paragraphs(describeCommands(commands), init.onBase),
      "Steps of the workflows that are left to CI, and why":
        left.length > 0 ? excerpt(left.join("\n"), 10_000) : undefined,
      "The last failure on this issue": init.failure,
    },
  };
}
