import { expect, test } from "vitest";
import { EventMapper } from "../../src/agents/drivers/codex/event-mapper.ts";
import { buildHandOff } from "../../src/agents/hand-off.ts";

const call = (detail, child) => ({ type: "tool", name: "sh", detail, child });
const result = (text, child) => ({ type: "tool-result", text, failed: text === "broke", child });
const TEXT = { type: "text", text: "Working." };

function listCommands(transcript) {
  const runs = [{ name: "run 1", from: "ann", request: "Go", outcome: "done", summary: "", transcript }];
  const handOff = buildHandOff("Work so far", { runs, changedFiles: [] }, "a file");
  return /their results:\n(.*)\n\nThe full/s.exec(handOff)[1].split("\n");
}

test.each([
  [
    "one call at a time",
    [call("a"), TEXT, call("x", "sub"), result("other", "sub"), result("broke"), call("b"), result("fine")],
    ["- sh: a", "  failed: broke", "- sh: b", "  gave: fine"],
  ],
  [
    "parallel calls, which may end in any order",
    [call("a"), call("b"), result("broke"), result("fine"), call("c"), result("last")],
    [
      "- sh: a",
      "- sh: b",
      "- One of the earlier calls failed: broke",
      "- One of the earlier calls gave: fine",
      "- sh: c",
      "  gave: last",
    ],
  ],
  [
    "a call that starts while another still runs",
    [call("a"), TEXT, call("b"), result("fine"), call("c"), result("broke")],
    [
      "- sh: a",
      "- sh: b",
      "- One of the earlier calls gave: fine",
      "- sh: c",
      "- One of the earlier calls failed: broke",
    ],
  ],
  [
    "a transcript whose start is no longer kept",
    [call("b"), result("broke"), result("fine")],
    ["- sh: b", "- One of the earlier calls failed: broke", "- One of the earlier calls gave: fine"],
  ],
])("a result is shown under a command only if it must be that command's: %s", (_, transcript, lines) => {
  expect(listCommands(transcript)).toEqual(lines);
});

test.each([
  { type: "webSearch", query: "cats" },
  { type: "imageView", path: "cat.png" },
])("Codex's $type does not look as if it still ran during later commands", (item) => {
  const mapper = new EventMapper();
  const events = ["item/started", "item/completed"].flatMap((method) =>
    mapper.toEvents({ method, params: { threadId: "main", item } }, "main"),
  );
  expect(events.map(({ type }) => type)).toEqual(["tool", "tool-result"]);
  expect(listCommands([...events, call("a"), result("fine")]).slice(-2)).toEqual(["- sh: a", "  gave: fine"]);
});
