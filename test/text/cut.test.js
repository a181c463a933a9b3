import fc from "fast-check";
import { expect, test } from "vitest";
import { cut } from "../../src/text/cut.ts";
import { asComment } from "../../src/threads/wording/comments.ts";
import { SEEDED } from "./markdown.js";

test("text that fits is left alone, and a cut says how much was removed", () => {
  const text = "0123456789".repeat(10);
  expect(cut(text, 100, "start")).toBe(text);
  expect(cut(text, 30, "start")).toBe("0123456789\n[… 90 bytes cut]");
  expect(cut(text, 25, "end")).toBe("[95 bytes cut …]\n56789");
});

test("a limit too small for the note still holds", () => {
  expect([0, 2, 3, 6].map((limit) => cut("🎉🎉", limit, "end"))).toEqual(["", "", "…", "…"]);
  expect(cut("abcdefgh", 5, "start")).toBe("ab…");
});

test("a cut fits, keeps whole characters from the chosen side, and counts the rest", () => {
  const long = fc.string({ unit: "binary", minLength: 81, maxLength: 200 });
  fc.assert(
    fc.property(
      long,
      fc.integer({ min: 20, max: 80 }),
      fc.constantFrom("start", "end"),
      (text, limit, keep) => {
        const result = cut(text, limit, keep);
        const [note, count] =
          /\n\[… (\d+) bytes cut\]$/.exec(result) ?? /^\[(\d+) bytes cut …\]\n/.exec(result);
        const kept = result.replace(note, "");
        expect(Buffer.byteLength(result)).toBeLessThanOrEqual(limit);
        expect(keep === "start" ? text.startsWith(kept) : text.endsWith(kept)).toBe(true);
        expect(Buffer.byteLength(kept) + Number(count)).toBe(Buffer.byteLength(text));
      },
    ),
    SEEDED,
  );
});

test("a comment keeps within GitHub's limit, also when its commands get their long form", () => {
  const comment = asComment("Try `/retry`.\n".repeat(4600), false);
  expect(comment).toMatch(/^Try `\/coppice retry`[^]*bytes cut\]$/);
  expect(comment.length).toBeLessThanOrEqual(65_000);
});
