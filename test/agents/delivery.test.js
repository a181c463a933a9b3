import { expect, test } from "vitest";
import { serverSchema } from "../../src/config/schema/server.ts";
import { deliver } from "../../src/jobs/prompt/delivery.ts";
import { describeMachine } from "../../src/jobs/prompt/machine.ts";

const prompt = {
  brief: { text: "TASK", decisions: "ALL", earlier: "EARLIER", reminder: "REMINDER" },
  full: () => "FULL",
  followUp: () => "MORE",
};
const listParts = (text) => text?.match(/\b[A-Z]{3,}\b|\/c\/prompt\.md/g).join(" ");

test.for([
  [true, false, ["TASK MACHINE", "ALL /c/prompt.md", "FULL NOTE", "FULL NOTE"]],
  [true, true, ["TASK MACHINE", "ALL /c/prompt.md", "MORE NOTE", "MORE NOTE"]],
  [
    false,
    false,
    [undefined, undefined, "TASK MACHINE EARLIER FULL NOTE /c/prompt.md", "TASK MACHINE EARLIER FULL NOTE"],
  ],
  [
    false,
    true,
    [undefined, undefined, "REMINDER MACHINE MORE NOTE /c/prompt.md", "TASK MACHINE EARLIER MORE NOTE"],
  ],
])(
  "with keepsBrief %s and resumes %s, each part of a prompt is sent once",
  ([keepsBrief, resumes, expected]) => {
    const { brief, message, file } = deliver(prompt, {
      folder: "/c",
      keepsBrief,
      resumes,
      machine: "MACHINE",
      note: "NOTE",
    });
    expect([brief?.text, brief?.decisions, message, file].map(listParts)).toEqual(expected);
  },
);

test("the machine is described as it is, also where that is not what the project asks for", () => {
  const { mine: harness } = serverSchema.parse({
    harnesses: { mine: { type: "command", command: ["agent"] } },
  }).harnesses;
  const substitutes = [
    { name: "node", wanted: "24", used: "22.1.0" },
    { name: "redis", wanted: "7" },
  ];
  const machine = {
    confined: true,
    hosts: ["example.com", "localhost:5432", "example.com"],
    timeLimit: 600_000,
    harness,
    commands: { setup: "npm ci" },
    environment: { versions: { node: "22.1.0" }, substitutes, describe: () => [] },
    isSetUp: false,
  };
  const text = describeMachine(machine);
  for (const part of [
    "asks for node 24, but only 22.1.0 is available",
    "asks for redis 7, which is missing",
    "The folder is not set up.",
    "are set to use, and example.com, localhost:5432.",
    "after 10 min",
  ])
    expect(text).toContain(part);
  expect(describeMachine({ ...machine, confined: false })).toContain("The network is open");
});
