// Serves the TypeScript MCP servers, and lets the Go tests drive the TypeScript MCP clients.
import express from "express";
import { serve, streamAnswers } from "../serve.js";
import { visit, type Visit } from "./client.js";
import { visitWithTasks } from "./client1.js";
import { everything, statelessServer, sessionServer } from "./server.js";

await serve((app) => {
  app.all("/stateless", statelessServer());
  app.all("/sessions", sessionServer());
  app.all("/everything", everything());
  app.post("/call", express.json(), (request, response) => streamAnswers(response, visit(request.body as Visit)));
  app.post("/sdk1/call", express.json(), (request, response) => streamAnswers(response, visitWithTasks(request.body as Visit)));
});
