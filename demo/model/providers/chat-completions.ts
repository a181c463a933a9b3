import { z } from "zod";
import { openai } from "./openai.ts";
import type { HttpReply, Part, Provider, Said } from "./provider.ts";
import { jsonReply, newId, streamReply, TOKENS } from "./provider.ts";

const message = z.object({
  role: z.string(),
  content: z.union([z.string(), z.array(z.object({ text: z.string().optional() }))]).nullish(),
  tool_calls: z.array(z.unknown()).nullish(),
});
const request = z.object({
  model: z.string(),
  messages: z.array(message),
  tools: z.array(z.object({ function: z.object({ name: z.string() }) })).nullish(),
  response_format: z.object({ type: z.string() }).nullish(),
  stream: z.boolean().default(false),
  stream_options: z.object({ include_usage: z.boolean().optional() }).nullish(),
});

/** OpenAI's Chat Completions API, which most other servers copy. Its keys and errors are those of Responses. */
export const chatCompletions: Provider = {
  ...openai,
  paths: /\/chat\/completions$/,
  read(_url, body) {
    const parsed = request.parse(body);
    return {
      model: parsed.model,
      body,
      parts: parsed.messages.flatMap(toParts),
      tools: (parsed.tools ?? []).map((tool) => tool.function.name),
      wantsJson: (parsed.response_format?.type ?? "text") !== "text",
      answerWith: (reply, inputTokens) => answerWith(parsed, reply, inputTokens),
    };
  },
};

function toParts({ role, content, tool_calls: calls }: z.output<typeof message>): Part[] {
  const texts = typeof content === "string" ? [content] : (content ?? []).map(({ text }) => text ?? "");
  if (role === "tool") return [{ kind: "result", text: texts.join("\n") }];
  return [
    ...texts.map((text): Part => ({ kind: role === "user" ? "user" : "other", text })),
    ...(calls ?? []).map((): Part => ({ kind: "call", text: "" })),
  ];
}

function answerWith(
  { model, stream, stream_options: options }: z.output<typeof request>,
  reply: Said,
  inputTokens: number,
): HttpReply {
  const head = { id: `chatcmpl-${newId()}`, created: Math.floor(Date.now() / 1000), model };
  const usage = {
    prompt_tokens: inputTokens,
    completion_tokens: TOKENS.output,
    total_tokens: inputTokens + TOKENS.output,
    ...reply.usage,
  };
  const call = "tool" in reply && {
    id: `call_${newId()}`,
    type: "function",
    function: { name: reply.tool, arguments: JSON.stringify(reply.input) },
  };
  const content = "text" in reply ? reply.text : null;
  const end = { index: 0, finish_reason: call ? "tool_calls" : "stop" };
  if (!stream) {
    const whole = { role: "assistant", content, ...(call && { tool_calls: [call] }) };
    return jsonReply({ ...head, object: "chat.completion", choices: [{ ...end, message: whole }], usage });
  }

  const deltas = call
    ? [
        { tool_calls: [{ index: 0, ...call, function: { ...call.function, arguments: "" } }] },
        { tool_calls: [{ index: 0, function: { arguments: call.function.arguments } }] },
      ]
    : [{ content }];
  const chunks = [
    ...[{ role: "assistant" }, ...deltas].map((delta) => ({
      choices: [{ index: 0, delta, finish_reason: null }],
    })),
    { choices: [{ ...end, delta: {} }] },
    // A stream has its usage only if the request asks for it.
    ...(options?.include_usage ? [{ choices: [], usage }] : []),
  ];
  const sent = streamReply(chunks.map((chunk) => ({ ...head, object: "chat.completion.chunk", ...chunk })));
  return { ...sent, text: `${sent.text}data: [DONE]\n\n` };
}
