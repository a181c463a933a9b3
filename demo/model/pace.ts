import type { ServerResponse } from "node:http";
import type { HttpReply } from "./providers/provider.ts";

/** `pace` makes a reply slow: it is sent in pieces, and each waits for this. The first piece is number 0. */
export interface Paced {
  pace?(this: void, piece: number): Promise<unknown>;
}

const PIECES = 4;

/** As on a real network, a piece may end in the middle of an event. */
export async function send(response: ServerResponse, { status, headers, text, pace }: HttpReply & Paced) {
  response.writeHead(status, headers);
  if (!pace) return void response.end(text);
  const bytes = Buffer.from(text);
  const size = Math.ceil(bytes.length / PIECES);
  for (let piece = 0; piece < PIECES; piece++) {
    await pace(piece);
    response.write(bytes.subarray(piece * size, (piece + 1) * size));
  }
  response.end();
}
