// An Enterprise Server has its REST API under `/api/v3`, and GraphQL beside that and not under it.

export function withoutPrefix(path: string) {
  return path === "/api/graphql" ? "/graphql" : path.replace(/^\/api\/v3(?=\/(?!graphql$))/, "");
}

/** Serves the request as if it had no prefix, and keeps a client that follows pages and redirects under it. */
export async function asEnterprise(
  request: Request,
  serve: (plain: Request) => Response | Promise<Response>,
) {
  const { origin, pathname, search } = new URL(request.url);
  const { method, headers } = request;
  const response = await serve(new Request(origin + withoutPrefix(pathname) + search, { method, headers }));
  const link = response.headers.get("Link");
  if (link) response.headers.set("Link", link.replaceAll(`<${origin}/`, `<${origin}/api/v3/`));
  const moved = response.headers.get("Location");
  if (moved?.startsWith(`${origin}/repositories/`)) {
    response.headers.set("Location", moved.replace(origin, `${origin}/api/v3`));
  }
  return response;
}
