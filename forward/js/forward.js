// Passes Hopgate's delegation chain from the call that an agent is serving to the
// calls that it makes. This is plain JavaScript so that it installs with no build
// step; types.d.ts documents it, and tsc checks the two against each other.
import { AsyncLocalStorage } from "node:async_hooks";
import { parseGateway } from "./gateway.js";
import { serveUnder } from "./request.js";

/** @import * as api from "./types.js" */

/** @type {typeof api.HEADER} */
export const HEADER = "X-Hopgate-Chain";

/** @type {AsyncLocalStorage<string>} */
const chains = new AsyncLocalStorage();

/** @type {typeof api.chain} */
export const chain = () => chains.getStore() ?? "";

/** @type {typeof api.withChain} */
export const withChain = (chain, work) => chains.run(chain ?? "", work);

/** @type {typeof api.handler} */
export const handler = (request, _response, next) => {
  serveUnder(chains, request.headers[HEADER.toLowerCase()]?.toString() ?? "", request, next);
};

/** @param {unknown} key */
const bearer = (key) => {
  // An unset variable must not become the key "undefined", and fetch would quote a
  // malformed key in its own error.
  if (typeof key !== "string" || !/^[!-~]+$/.test(key)) {
    throw new TypeError("the gateway key is empty, or has a character such as a space or newline");
  }
  return `Bearer ${key}`;
};

/** @type {typeof api.client} */
export const client = (gateway, key, base = (...call) => fetch(...call)) => {
  const { origin } = parseGateway(gateway);
  if (typeof key !== "function") bearer(key);
  return async (input, init) => {
    const request = input instanceof Request ? input : { url: input, headers: undefined };
    if (new URL(request.url).origin !== origin) return base(input, init);
    const headers = new Headers(init?.headers ?? request.headers);
    headers.set("Authorization", bearer(typeof key === "function" ? await key() : key));
    if (chain()) headers.set(HEADER, chain());
    return base(input, { ...init, headers, redirect: "manual" });
  };
};

/** @type {typeof api.usage} */
export const usage = ({ tokens, moneyUsd }) => {
  /** @type {{ tokens?: number, money_usd?: number }} */
  const figures = {};
  if (tokens !== undefined) {
    if (!Number.isSafeInteger(tokens) || tokens < 0) {
      throw new RangeError(`tokens must be a whole number, zero or more, not ${String(tokens)}`);
    }
    figures.tokens = tokens;
  }
  if (moneyUsd !== undefined) {
    if (!Number.isFinite(moneyUsd) || moneyUsd < 0) {
      throw new RangeError(`moneyUsd must be zero or more, not ${String(moneyUsd)}`);
    }
    // Hopgate counts money to nine places, and float sums have errors beyond.
    figures.money_usd = Number(moneyUsd.toFixed(9));
  }
  return { delegation: { usage: figures } };
};
