import type { Abilities, Harness, SignIn } from "../../../agents/contract.ts";

export function formatSignIn({ description, kind }: SignIn): string {
  return kind === "own"
    ? `It uses ${description}, and not the proxy: any secret that it has is in the sandbox, and its use is not metered.`
    : `It uses ${description}. The proxy keeps that out of the sandbox.`;
}

/** Leaves out the sign-in's id. */
export function signInToJson(signIn: ReturnType<Harness["signIn"]>) {
  if ("problem" in signIn) return signIn;
  return { kind: signIn.kind, description: signIn.description, proxied: signIn.kind !== "own" };
}

const METHODS = {
  native: "natively",
  "native-or-hand-off": "natively or by hand-off",
  "hand-off": "by hand-off",
  interrupt: "by interrupting",
};

export function formatAbilities({ resume, fork, steer, permissions, mcp, children }: Abilities): string {
  const yes = (can: boolean) => (can ? "yes" : "no");
  return [
    `Resumes ${METHODS[resume]}, forks ${METHODS[fork]}, is steered ${METHODS[steer]}.`,
    `Permission requests: ${yes(permissions)}. MCP tools: ${yes(mcp)}. Sub-agents shown: ${yes(children)}.`,
  ].join(" ");
}
