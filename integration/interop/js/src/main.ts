// Serves the JavaScript agents, and lets the Go tests drive the JavaScript clients.
import express from "express";
import { agent03 } from "./agent03.js";
import { agent10 } from "./agent10.js";
import type { Call } from "./call.js";
import { call03 } from "./client03.js";
import { call10 } from "./client10.js";
import { serve, streamAnswers } from "./serve.js";

// The SDKs report each error that the tests provoke, and each signature that they pass over.
console.debug = console.warn = console.error = () => undefined;

await serve((app, origin) => {
  app.use("/js-03", agent03(`${origin}/js-03`));
  app.use("/js-10-rpc", agent10(`${origin}/js-10-rpc`, "JSONRPC"));
  app.use("/js-10-rest", agent10(`${origin}/js-10-rest`, "HTTP+JSON"));

  app.post("/call", express.json(), async (request, response) => {
    const call = request.body as Call;
    await streamAnswers(response, call.version === "0.3" ? call03(call) : call10(call));
  });
});
