/** The header that carries the chain. */
export const HEADER: "X-Hopgate-Chain";

/** Returns the chain of the call being served, or "". Save it with queued work. */
export function chain(): string;

/** Makes the calls of `work` carry this chain, or none. */
export function withChain<T>(chain: string | null | undefined, work: () => T): T;

/** The part of a request of `node:http` or Express that `handler` uses. */
export interface Incoming {
  headers: Record<string, string | string[] | undefined>;
  emit(event: string, ...values: unknown[]): boolean;
}

/** Middleware that runs each request, and so each turn of a task, under its own chain. */
export function handler(request: Incoming, response: unknown, next: () => void): void;

/**
 * Returns a `fetch` that adds the key and the current chain to calls to the gateway.
 * Requests for any other origin get neither, so a redirect from the gateway is
 * returned and not followed.
 *
 * For a token that expires, give a function. It is called for each request to the
 * gateway, so it should keep a token for as long as that is good.
 */
export function client(gateway: string, key: string | (() => string | Promise<string>), base?: typeof fetch): typeof fetch;

/** What a task has used so far, without its delegates. */
export interface Usage {
  tokens?: number;
  moneyUsd?: number;
}

/**
 * Returns the metadata that reports usage. Put it on the agent's reply, or on the
 * message of the task's last status. The reservation of a figure that is left out
 * stands; zero gives it back.
 */
export function usage(used: Usage): { delegation: { usage: { tokens?: number; money_usd?: number } } };
