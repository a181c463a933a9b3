type Body = Record<string, unknown>;

const VERSION = "vertex-2023-10-16";
export const VERTEX_MODELS = "/publishers/anthropic/models";

/**
 * A request of Anthropic's API as Vertex AI takes it: the model moves into the path, and the version into the body.
 * Its replies need no change. The path follows `/v1/projects/PROJECT/locations/LOCATION`.
 */
export function toVertexRequest(body: Body, model: string, paid: boolean): { path: string; body: Body } {
  if (!paid) return { path: `${VERTEX_MODELS}/count-tokens:rawPredict`, body };
  // The agent chooses the name, so it must not lead to another route.
  const name = encodeURIComponent(model).replaceAll("%40", "@");
  return {
    path: `${VERTEX_MODELS}/${name}:${body.stream ? "streamRawPredict" : "rawPredict"}`,
    body: { ...body, model: undefined, anthropic_version: VERSION },
  };
}
