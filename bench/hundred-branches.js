import { range } from "./figures.js";

/** 20 packages of 25 folders of 20 files. */
const getFolder = (file) => `packages/p${Math.floor(file / 500)}/src/d${Math.floor(file / 20) % 25}`;
const getPath = (file) => `${getFolder(file)}/f${file}.ts`;
const buildText = (file, edits = {}) =>
  range(60)
    .map((line) => `export const value${file}_${line} = ${edits[line] ?? line};\n`)
    .join("");
const edited = (file, edits) => ({ [getPath(file)]: buildText(file, edits) });
const moved = (file, to) => ({ [getPath(file)]: null, [to]: buildText(file) });
const combine = (changes) => Object.assign({}, ...changes);

/** Files that many branches change, as they do a list of routes. */
const POPULAR = range(10).map((index) => index * 1000 + 7);

/** Pairs of changes to the same paths. All but the last conflict. */
const OVERLAPS = [
  ...[108, 1208, 2308, 3408].map((file) => [edited(file, { 5: -1 }), edited(file, { 5: -2 })]),
  [{ [getPath(4508)]: null }, edited(4508, { 5: -1 })],
  [moved(5608, "lib/one.ts"), moved(5608, "lib/other.ts")],
  [{ notes: "A file\n" }, { "notes/first.md": "A folder\n" }],
  [
    combine(range(20).map((index) => moved(9980 + index, `packages/p19/src/moved/f${9980 + index}.ts`))),
    { [`${getFolder(9980)}/late.ts`]: "export {};\n" },
  ],
  [moved(6708, "lib/renamed.ts"), edited(6708, { 5: -1 })],
];

/** 10,000 files, and 100 branches that left `main` at 20 different commits. A file's last digit says which kind of change it gets. */
export function hundredBranches() {
  let seed = 1;
  const random = (count) => (seed = (seed * 48_271) % 2_147_483_647) % count;
  const commits = [{ branch: "main", files: combine(range(10_000).map((file) => edited(file))) }];
  const names = range(100).map((index) => `b${index}`);
  for (const [index, branch] of names.entries()) {
    if (index % 5 === 0) commits.push({ branch: "main", files: edited(random(990) * 10 + 9, { 1: index }) });
    const home = random(19) * 500;
    const own = range(2 + random(4)).map(() =>
      edited(home + random(50) * 10 + random(6), { [random(60)]: `"${branch}"` }),
    );
    commits.push({ branch, from: "main", files: combine(own) });

    const more = [{ [`${getFolder(home)}/${branch}.test.ts`]: `// ${branch}\n` }];
    if (index % 2 === 0) more.push(edited(POPULAR[random(10)], { [index / 2 + 5]: `"${branch}"` }));
    if (index % 10 === 3) more.push(moved(index * 90 + 6, `${getFolder(index * 90)}/${branch}.ts`));
    if (index % 5 === 1) more.push(OVERLAPS[Math.floor(index / 5) % 10]?.[Math.floor(index / 50)]);
    commits.push({ branch, files: combine(more) });
  }
  // One more commit for b40, by which it comes to conflict with b1 and b51.
  commits.push({ branch: "pushed", from: "b40", files: edited(108, { 5: -3 }) });
  return { commits, names, push: { branch: "b40", to: "pushed" } };
}
