/** One line for each result, in a fixed order. */
export const summarize = ({ tests }) =>
  tests.map(({ file, name, status }) => `${file} ${name || "(file)"} ${status}`).toSorted();

export const findTest = ({ tests }, name) => tests.find((test) => test.name === name);

/** A log without the times, which differ from run to run. */
export const withoutTimes = ({ log }) => log.replaceAll(/\d+\.\d+ ?s/g, "TIME");

/** The system's Python, for which script/bootstrap installs pytest. */
export const SYSTEM_PYTHON = { env: { PATH: "/usr/bin:/bin" } };
