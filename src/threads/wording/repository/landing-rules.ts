export const RULE_WAITS = {
  review: (pull: number) => `an approving review of #${pull}`,
  changes: (pull: number) => `the review of #${pull} that requests changes to be withdrawn`,
};
