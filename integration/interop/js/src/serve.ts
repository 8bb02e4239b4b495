import { once } from "node:events";
import type { AddressInfo } from "node:net";
import express, { type Express, type Response } from "express";

/** Serves an app on a free port, prints its URL, and ends when standard input does. */
export async function serve(route: (app: Express, origin: string) => void): Promise<void> {
  const app = express();
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  const origin = `http://127.0.0.1:${String((server.address() as AddressInfo).port)}`;
  route(app, origin);
  console.log(origin);
  process.stdin.on("end", () => process.exit()).resume();
}

/** Gives the Go tests each answer of a client's, or the error that ends them. */
export async function streamAnswers(response: Response, answers: AsyncIterable<unknown>): Promise<void> {
  try {
    for await (const answer of answers) response.write(JSON.stringify({ answer }));
  } catch (error) {
    response.write(JSON.stringify({ error: String(error) }));
  }
  response.end();
}
