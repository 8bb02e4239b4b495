// Verifies the token that Hopgate sends to an agent whose scheme is GATEWAY_JWT. It is
// an entry point of its own, so that only the agents that use it need jose.
import { AsyncLocalStorage } from "node:async_hooks";
import { createRemoteJWKSet, errors, jwtVerify } from "jose";
import { parseGateway } from "./gateway.js";
import { serveUnder } from "./request.js";

/** @import * as api from "./verify-types.js" */

/** @type {typeof api.Refused} */
export const Refused = class Refused extends Error {
  name = "Refused";
};

/** @type {AsyncLocalStorage<api.Caller>} */
const callers = new AsyncLocalStorage();

/** @type {typeof api.caller} */
export const caller = () => callers.getStore();

/** @type {typeof api.verifier} */
export const verifier = (gateway, workspace, agent) => {
  parseGateway(gateway);
  if (!workspace || !agent) throw new TypeError("give the IDs of the workspace and of this agent");
  const issuer = gateway.replace(/\/+$/, "");
  // A withdrawn key is refused within five minutes, and made-up key IDs cause at most
  // one fetch a second.
  const published = createRemoteJWKSet(new URL(`${issuer}/.well-known/jwks.json`), { cacheMaxAge: 300_000, cooldownDuration: 1000 });
  // The type sets the gateway's tokens apart from the cards and envelopes that it signs
  // with the same key.
  const rules = { issuer, audience: `${workspace}/${agent}`, typ: "hopgate-call+jwt", algorithms: ["ES256"], requiredClaims: ["exp", "sub"], clockTolerance: 30 };

  /** @type {import("jose").JWTVerifyGetKey} */
  const findKey = async (header, token) => {
    try {
      return await published(header, token);
    } catch (cause) {
      if (cause instanceof errors.JWKSNoMatchingKey || cause instanceof errors.JWKSMultipleMatchingKeys) throw cause;
      throw new Error("the gateway's keys cannot be fetched", { cause });
    }
  };

  /** @type {api.Verifier["verify"]} */
  const verify = async (authorization) => {
    try {
      /** @type {import("jose").JWTVerifyResult<api.Claims>} */
      const verified = await jwtVerify(/^Bearer (.*)$/i.exec(authorization ?? "")?.[1] ?? "", findKey, rules);
      const claims = verified.payload;
      const user = claims.user && { issuer: claims.user.iss, subject: claims.user.sub, claims: claims.user.claims ?? {} };
      return { subject: claims.sub, workspace: claims.workspace, name: claims.caller ?? "", key: claims.key ?? "", user };
    } catch (error) {
      if (!(error instanceof errors.JOSEError)) throw error;
      // jose's error holds the claims, so it is not passed on.
      const claim = error instanceof errors.JWTClaimValidationFailed ? ` (${error.claim})` : "";
      throw new Refused(`the request has no valid token from the gateway: ${error.code}${claim}`);
    }
  };

  /** @type {api.Verifier["handler"]} */
  const handler = (request, response, next) => {
    void verify(request.headers.authorization?.toString()).then(
      (verified) => {
        serveUnder(callers, verified, request, next);
      },
      (/** @type {unknown} */ error) => {
        const refused = error instanceof Refused;
        response.writeHead(refused ? 401 : 503, { "Content-Type": "text/plain", ...(refused && { "WWW-Authenticate": "Bearer" }) });
        response.end(refused ? error.message : "the gateway's keys cannot be fetched");
      },
    );
  };
  return { verify, handler };
};
