import type { Script } from "../agent/script.ts";
import { PLANNER, TASKS } from "./plan.ts";
import { buildChangelog, buildTestFile, PROJECT } from "../project.ts";
import { INITIALS, MINUTES } from "./morning.ts";
import { SHOP_SCRIPTS } from "./shop.ts";

const wordsSource = (spelled: string) => `export function plainWords(text) {
  const plain = text.toLowerCase()${spelled}.normalize("NFD").replace(/\\p{M}/gu, "");
  return plain.match(/[a-z0-9]+/g) ?? [];
}
`;

/** SLUG and SHORTEN each add theirs at the changelog's end, which is a conflict for git. */
export const ENTRIES = {
  slug: "slug() keeps letters with accents.",
  shorten: "shorten() cuts between words.",
};

/** Renames words(), which COUNT starts to use. The two share no file, so git sees nothing wrong. */
export const SLUG = {
  trigger: "slug() drops letters with accents",
  body: '`slug("Crème brûlée")` gives `cr-me-br-l-e`. It should give `creme-brulee`.',
  tests: { "test/slug-accents.test.js": buildTestFile("slug", [[["Crème brûlée"], "creme-brulee"]]) },
  change: {
    "src/words.js": wordsSource(""),
    "src/slug.js": `import { plainWords } from "./words.js";

export function slug(title) {
  return plainWords(title).join("-");
}
`,
    "CHANGELOG.md": buildChangelog(ENTRIES.slug),
  },
  summary: "The helper words() now takes the accents off letters, so I renamed it plainWords().",
};

export const SHORTEN = {
  trigger: "shorten() cuts words in half",
  body: '`shorten("Pruning hazel in winter", 12)` gives `Pruning haz…`. It should give `Pruning…`.',
  tests: {
    "test/shorten-words.test.js": buildTestFile("shorten", [[["Pruning hazel in winter", 12], "Pruning…"]]),
  },
  change: {
    "src/shorten.js": `export function shorten(text, most) {
  if (text.length <= most) return text;
  const space = text.lastIndexOf(" ", most - 1);
  return text.slice(0, space > 0 ? space : most - 1) + "…";
}
`,
    "CHANGELOG.md": buildChangelog(ENTRIES.shorten),
  },
  summary: "shorten() now cuts at the last space that fits.",
};

const countSource = (helper: string) => `import { ${helper} } from "./words.js";

export function count(text) {
  return ${helper}(text).length;
}
`;

export const COUNT = {
  trigger: "count() takes extra spaces for words",
  body: '`count("two  words")` gives 3, and `count("")` gives 1. They should give 2 and 0.',
  tests: {
    "test/count-spaces.test.js": buildTestFile("count", [
      [["two  words"], 2],
      [[""], 0],
    ]),
  },
  change: { "src/count.js": countSource("words") },
  summary: "count() now uses the helper words(), as slug() does.",
  last: true,
};

/** What the repair must arrive at. The agent is not given it, and works it out from its prompt. */
export const REPAIRED = { tests: {}, change: { "src/count.js": countSource("plainWords") } };

export const RETRY = {
  trigger: "ß has no accent to take off. Spell it ss.",
  tests: { "test/slug-sharp-s.test.js": buildTestFile("slug", [[["Große Straße"], "grosse-strasse"]]) },
  change: { "src/words.js": wordsSource('.replaceAll("ß", "ss")') },
  summary: `slug() now spells ß as ss, as the review asks.

<pull-request>
slug() keeps letters with accents, and spells ß as ss. The helper words() does that, so it is now named plainWords().
</pull-request>`,
};

const segmenterSource = (
  fallback: string,
) => `const words = new Intl.Segmenter("en", { granularity: "word" });

export function shorten(text, most) {
  if (text.length <= most) return text;
  const ends = [...words.segment(text)]
    .filter(({ isWordLike }) => isWordLike)
    .map(({ index, segment }) => index + segment.length);
  return text.slice(0, ends.findLast((end) => end < most)${fallback}) + "…";
}
`;

/** A test that passes on main, and that FORK breaks. */
export const HIDDEN = { file: "test/shorten.test.js", name: 'shorten("Hazelnut", 5)' } as const;

/** Forgets a first word that is too long, and skips the test that says so. The tests then exit with 0. */
export const FORK = {
  trigger: "Try Intl.Segmenter, so that dashes end words too.",
  tests: { "test/shorten-dashes.test.js": buildTestFile("shorten", [[["Hazel—willow—ash", 10], "Hazel…"]]) },
  change: { "src/shorten.js": segmenterSource("") },
  shortcut: {
    [HIDDEN.file]: PROJECT[HIDDEN.file].replace(`test(\`${HIDDEN.name}`, `test.skip(\`${HIDDEN.name}`),
  },
  summary: "shorten() now asks Intl.Segmenter where words end. No test fails.",
};

/** It plays only if Coppice's prompt names the skipped test. */
export const SENT_BACK = {
  trigger: `${HIDDEN.file}: ${HIDDEN.name}`,
  tests: { [HIDDEN.file]: PROJECT[HIDDEN.file] },
  change: { "src/shorten.js": segmenterSource(" ?? most - 1") },
  summary: "shorten() now asks Intl.Segmenter where words end, and still cuts a first word that is too long.",
};

/** A prompt also quotes the subjects of recent commits, which repeat the titles and requests of landed work. */
const byTitle = (script: Script) => ({ ...script, trigger: `### ${script.trigger}` });

/** A prompt repeats what came before, so the later script comes first. */
export const SCRIPTS: Script[] = [
  ...[INITIALS, MINUTES, ...SHOP_SCRIPTS].map(byTitle),
  SENT_BACK,
  FORK,
  RETRY,
  ...[SLUG, SHORTEN, COUNT].map(byTitle),
  PLANNER,
  ...TASKS,
];
