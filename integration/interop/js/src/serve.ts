import { once } from "node:events";
import type { AddressInfo } from "node:net";
import express, { type Express } from "express";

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
