import { Hono, type Context } from "hono";
import { z } from "zod";
import { addToStack, createStack, unstack } from "../../changes/stacks.ts";
import { ApiError, orThrow } from "../../api-error.ts";
import { stackView } from "../../views/pulls.ts";
import { authorizeRead, authorizeWrite, paginate, parseBody, type Api } from "../request.ts";

const pullNumbers = (least: number) => z.object({ pull_requests: z.array(z.int()).min(least) });

const listStacks = (c: Context<Api>) =>
  authorizeRead(c, "pull_requests").stacks.filter(({ pulls }) => pulls.length > 0);

const requireStack = (c: Context<Api>) =>
  orThrow(listStacks(c).find(({ number }) => String(number) === c.req.param("number")));

export const stacks = new Hono<Api>().use("/stacks/*", (c, next) => {
  if (!c.var.repo.offers.stacks) throw new ApiError(404, "Not Found");
  return next();
});

stacks.get("/stacks", (c) => {
  const wanted = c.req.query("pull_request");
  const matching = listStacks(c).filter(
    ({ pulls }) => !wanted || pulls.some(({ number }) => String(number) === wanted),
  );
  return c.json(paginate(c, matching.toReversed()).map((stack) => stackView(c.var.repo, stack)));
});

stacks.post("/stacks", (c) => {
  const { repo, user } = authorizeWrite(c, "pull_requests", "write");
  return c.json(stackView(repo, createStack(repo, user, parseBody(c, pullNumbers(2)).pull_requests)), 201);
});

stacks.get("/stacks/:number", (c) => c.json(stackView(c.var.repo, requireStack(c))));

stacks.post("/stacks/:number/add", (c) => {
  const { repo, user } = authorizeWrite(c, "pull_requests", "write");
  const { pull_requests: numbers } = parseBody(c, pullNumbers(1));
  return c.json(stackView(repo, addToStack(repo, user, requireStack(c), numbers)));
});

stacks.post("/stacks/:number/unstack", (c) => {
  const { repo } = authorizeWrite(c, "pull_requests", "write");
  const stack = requireStack(c);
  unstack(repo, stack);
  return stack.pulls.length > 0 ? c.json(stackView(repo, stack)) : c.body(null, 204);
});
