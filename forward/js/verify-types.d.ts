import type { Incoming } from "./types.js";

/** Who called the agent, as the gateway vouches. */
export interface Caller {
  /** "agent:" or "key:" and a name, or "gateway" for the gateway's own requests. */
  subject: string;
  workspace: string;
  /** As policies know the caller; empty for the gateway. */
  name: string;
  /** The ID of the key that it used. */
  key: string;
  /** The person whom the work is for, if any. The issuer is its ID in the workspace. */
  user?: { issuer: string; subject: string; claims: Record<string, unknown> };
}

/** A caller, as the token spells it. */
export interface Claims {
  sub: string;
  workspace: string;
  caller?: string;
  key?: string;
  user?: { iss: string; sub: string; claims?: Record<string, unknown> };
}

/** A request's token is missing, or is not the gateway's token for this agent. */
export class Refused extends Error {}

/** The part of a response of `node:http` or Express that `handler` uses. */
export interface Outgoing {
  writeHead(status: number, headers: Record<string, string>): unknown;
  end(body: string): unknown;
}

export interface Verifier {
  /**
   * Returns the caller that an Authorization header names. Any error but `Refused`
   * means that the gateway's keys could not be fetched.
   */
  verify: (authorization: string | null | undefined) => Promise<Caller>;

  /**
   * Middleware that runs each request under its caller. It answers 401 to a request with
   * no valid token, and 503 if the gateway's keys cannot be fetched.
   */
  handler: (request: Incoming, response: Outgoing, next: () => void) => void;
}

/** Returns the verifier for an agent, as the gateway's workspace has registered it. */
export function verifier(gateway: string, workspace: string, agent: string): Verifier;

/** Returns the caller of the request being served, if a verifier's handler has seen it. */
export function caller(): Caller | undefined;
