/** Git cannot have both a branch `coppice` and branches under `coppice/`. `id` is 8 hexadecimal digits. */
export const nameRulesBranch = (id: string, hasBranchCoppice: boolean) =>
  `coppice${hasBranchCoppice ? "-" : "/"}learn-${id}`;

export const isRulesBranch = (branch = "") => /^coppice[/-]learn-[\da-f]{8}$/.test(branch);
