import { repositorySchema } from "../../src/config/schema/repository.ts";

export const KEY = { repo: 7, number: 12 };
export const config = repositorySchema.parse({});
const actor = { login: "maintainer", writer: true };
const task = { title: "Export CSV", body: "As UTF-8." };
const harnessNames = ["first", "second"];

export const issueContext = (observed = { at: 1, open: true, labels: ["agent"], pulls: [] }) => ({
  key: KEY,
  installation: 1,
  isPull: false,
  config,
  observed,
});

export const labelled = (rest) => ({
  type: "labelled",
  issueContext: issueContext(),
  label: "agent",
  actor,
  task,
  harnessNames,
  at: 1,
  ...rest,
});

export const comment = (name, text, rest) => ({
  type: "commented",
  issueContext: issueContext(),
  actor,
  name,
  text,
  replyTo: { number: KEY.number },
  task,
  harnessNames,
  spending: { dayLimit: {} },
  ...rest,
});
