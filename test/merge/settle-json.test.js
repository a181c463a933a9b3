import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeJson } from "../../src/merge/settle/json.ts";

const merge = (ancestor, older, newer) => mergeJson({ ancestor, older, newer });

test("dependencies that two sides add, change and remove are merged, sorted and in the file's layout", () => {
  const changes = fc.dictionary(
    fc.stringMatching(/^(@[a-c]\/)?[a-d][a-d_-]{0,2}$/),
    fc.tuple(
      fc.constantFrom("none", "older", "newer", "both"),
      fc.constantFrom(undefined, "1"),
      fc.constantFrom(undefined, "2"),
    ),
  );
  const layout = fc.tuple(
    fc.constantFrom(2, 4, "\t"),
    fc.constantFrom("\n", "\r\n"),
    fc.constantFrom("", "\n"),
    fc.constantFrom("", "\uFEFF"),
  );
  fc.assert(
    fc.property(changes, layout, (packages, [indent, lineEnd, end, mark]) => {
      function write(...sides) {
        const entries = Object.entries(packages)
          .map(([name, [side, before, after]]) => [name, sides.includes(side) ? after : before])
          .toSorted(([one], [other]) => one.localeCompare(other, "en"));
        const manifest = { name: "é", dependencies: Object.fromEntries(entries), files: ["a"] };
        return mark + (JSON.stringify(manifest, null, indent) + end).replaceAll("\n", lineEnd);
      }
      expect(merge(write(), write("older", "both"), write("newer", "both"))).toBe(
        write("older", "newer", "both"),
      );
    }),
    { seed: 20, numRuns: 500 },
  );
});

test.for([
  [
    "keys that are not sorted",
    '{"z": 1, "m": 1}',
    '{"z": 1, "m": 1, "y": 1}',
    '{"z": 1, "m": 1, "b": 1}',
    '{"z": 1, "m": 1, "y": 1, "b": 1}',
  ],
  [
    "an object that both add",
    '{"a": 1}',
    '{"a": 1, "d": {"y": 1}}',
    '{"a": 1, "d": {"x": 1}}',
    '{"a": 1, "d": {"x": 1, "y": 1}}',
  ],
  ["additions to an array", '["src"]', '["src", "z", "p"]', '["src", "p", "b"]', '["src", "z", "p", "b"]'],
  ["a new first element", '["m"]', '["m", "z"]', '["x", "m"]', '["x", "m", "z"]'],
  [
    "comments and last commas",
    '// top\n{\n  "z": 1, // one, two\n  // end\n}\n',
    '// top\n{\n  "z": 1, // one, two\n  /* why */\n  "y": 1,\n  // end\n}\n',
    '// top\n{\n  "z": 2, // one, two\n  "b": 1, // b\n  // end\n}\n',
    '// top\n{\n  "z": 2, // one, two\n  /* why */\n  "y": 1,\n  "b": 1, // b\n  // end\n}\n',
  ],
  [
    "a comma before a comment",
    '{\n  "z": 1\n}',
    '{\n  "z": 1,\n  "y": 1 // y\n}',
    '{\n  "z": 1,\n  "b": 1\n}',
    '{\n  "z": 1,\n  "y": 1, // y\n  "b": 1\n}',
  ],
])("settles %s", ([, ancestor, older, newer, merged]) => {
  expect(merge(ancestor, older, newer)).toBe(merged);
});

test.for([
  ["a new key with two values", "{}", '{"a": "1"}', '{"a": "2"}'],
  ["a key that both change", '{"a": 1}', '{"a": 2}', '{"a": 3}'],
  ["a key that one changes and one removes", '{"a": 1}', "{}", '{"a": 3}'],
  ["an element that both change", '["a"]', '["b"]', '["c"]'],
  ["options of a command", '["run"]', '["run", "--env", "a"]', '["run", "--env", "b"]'],
  ["a key that is there twice", '{"a": 1}', '{"a": 1, "a": 2}', '{"a": 1, "b": 2}'],
  ["a side that is broken", '{"a": 1}', '{"a": 1 "c": 2}', '{"a": 1, "b": 2}'],
])("leaves %s to an agent", ([, ancestor, older, newer]) => {
  expect(merge(ancestor, older, newer)).toBeUndefined();
  expect(merge(ancestor, newer, older)).toBeUndefined();
});
