export const PATH = ".github/coppice.yml";
export const GOOD = "verify: test ! -e broken\ntogether: { enabled: false }\n";

/** What Coppice has asked of GitHub in this repository. */
export const getRequests = ({ testbed, name }) =>
  testbed.github.exchanges.filter(
    ({ actor, path }) => actor === "coppice[bot]" && path.includes(`/${name}/`),
  );
export const getConfigChecks = (repo) =>
  getRequests(repo)
    .filter(({ requestBody }) => requestBody?.name === "coppice / config")
    .map(({ requestBody }) => requestBody);
export const getFileListings = (repo) =>
  getRequests(repo).filter(({ path }) => /pulls\/\d+\/files$/.test(path));
