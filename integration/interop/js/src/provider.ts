// An OpenID provider, by the package oidc-provider and with its own pages for signing in.
// Its access tokens are JWTs for AUDIENCE, and a client's secret is "secret-of-" and its ID.
// It prints its URL, and ends when its standard input does.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import Provider, { type ClientMetadata } from "oidc-provider";
import { serve } from "./serve.js";

const { GATEWAY: gateway = "", AUDIENCE: audience = "" } = process.env;
const groups: Record<string, string[]> = { ana: ["staff", "finance"], ben: ["staff"] };
const hour = 3600;

function client(id: string, redirect?: string): ClientMetadata {
  const flow = redirect ? { redirect_uris: [redirect] } : { grant_types: ["client_credentials"], response_types: [], redirect_uris: [] };
  return { client_id: id, client_secret: `secret-of-${id}`, ...flow };
}

await serve((app, origin) => {
  const provider = new Provider(origin, {
    clients: [client("svc-caller"), client("svc-middle"), client("portal", `${origin}/portal`), client("console", `${gateway}/console/callback`)],
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    ttl: { AccessToken: hour, ClientCredentials: hour, Grant: hour, IdToken: hour, Interaction: hour, Session: hour },
    claims: { email: ["email", "email_verified"], groups: ["groups"] },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: groups[sub] }),
    }),
    extraTokenClaims: (_, token) => ("accountId" in token ? { groups: groups[token.accountId] } : undefined),
    features: {
      clientCredentials: { enabled: true },
      resourceIndicators: { getResourceServerInfo: () => ({ scope: "work", audience, accessTokenFormat: "jwt" }) },
    },
  });
  app.get("/portal", (_, response) => response.send("Signed in"));
  app.use(provider.callback());
});
