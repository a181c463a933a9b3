import type { Ecosystem } from "../project.ts";
import { detectRunner, hasPytest, readProject, useVenv } from "./python.ts";

const REQUIREMENTS = /^((dev|tests?)[-_]requirements|requirements([-_.](dev|tests?))?)\.txt$/;

export const pip: Ecosystem = async (root, files) => {
  const { entries, extras, groups, requirements, mentionsPytest } = await readProject(root, files);
  const requirementFiles = [...root].filter((name) => REQUIREMENTS.test(name)).toSorted();
  const installs =
    root.has("setup.py") || entries.some(({ key }) => /^(project|build-system)$/.test(key[0] ?? ""));
  if (!installs && requirementFiles.length === 0) return undefined;
  for (const file of requirementFiles)
    for (const line of ((await files.read(file)) ?? "").split("\n")) requirements.push(line);
  const runner = await detectRunner(root, files, mentionsPytest || hasPytest(requirements));
  // Only pip 25.1 and later know dependency groups, so their requirements are listed one by one.
  const grouped = groups
    .flatMap(({ values }) => (values.includes("include-group") ? [] : values))
    .filter((requirement) => /^\w[\w .,<>=!~*[\]-]*$/.test(requirement));
  const wanted = [
    ...requirementFiles.map((file) => `-r ${file}`),
    ...(installs ? [extras.length > 0 ? `-e '.[${extras.join(",")}]'` : "-e ."] : []),
    ...grouped.map((requirement) => `'${requirement}'`),
    ...(runner === "pytest" && !hasPytest([...requirements, ...grouped]) ? ["pytest"] : []),
  ];
  return { tools: ["python"], ...useVenv(`.venv/bin/pip install ${wanted.join(" ")}`, runner) };
};
