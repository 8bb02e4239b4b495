import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { SignJWT, UnsecuredJWT, exportJWK, generateKeyPair } from "jose";
import * as forward from "./forward.js";
import { caller, verifier } from "./verify.js";

/**
 * @param {import("node:test").TestContext} t
 * @param {import("node:http").RequestListener} listener
 */
async function serve(t, listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => {
    server.close().closeAllConnections();
  });
  return `http://127.0.0.1:${String(/** @type {import("node:net").AddressInfo} */ (server.address()).port)}`;
}

await test("only the gateway's token for this agent is accepted", async (t) => {
  const [own, stranger] = [await generateKeyPair("ES256"), await generateKeyPair("ES256")];
  const keys = JSON.stringify({ keys: [{ ...(await exportJWK(own.publicKey)), kid: "1" }] });
  const origin = await serve(t, (request, response) => response.writeHead(request.url === "/prod/.well-known/jwks.json" ? 200 : 502).end(keys));
  /** @param {string} gateway */
  const agentOf = (gateway) => {
    const { handler } = verifier(gateway, "acme", "payments");
    return serve(t, (request, response) => {
      forward.handler(request, response, () => {
        handler(request, response, () => request.on("end", () => response.end(JSON.stringify([caller(), forward.chain()]))).resume());
      });
    });
  };
  const exp = Math.floor(Date.now() / 1000) + 300;
  const claims = { iss: `${origin}/prod`, aud: "acme/payments", exp, sub: "agent:planner", workspace: "acme", caller: "planner", key: "k1", user: { iss: "corp", sub: "jo" } };
  /** @param {import("jose").CryptoKey | Uint8Array} key */
  const sign = (changes = {}, header = {}, key = own.privateKey) =>
    new SignJWT({ ...claims, ...changes }).setProtectedHeader({ alg: "ES256", kid: "1", typ: "hopgate-call+jwt", ...header }).sign(key);
  /** @type {(url: string, token: string) => Promise<Response>} */
  const post = (url, token) => fetch(url, { method: "POST", body: "x".repeat(1 << 16), headers: { Authorization: `Bearer ${token}`, [forward.HEADER]: "chain" } });

  const agent = await agentOf(`${origin}/prod/`);
  assert.deepEqual(await (await post(agent, await sign())).json(), [
    { subject: "agent:planner", workspace: "acme", name: "planner", key: "k1", user: { issuer: "corp", subject: "jo", claims: {} } },
    "chain",
  ]);
  for (const [name, token] of Object.entries({
    "no token": "",
    "another agent's": await sign({ aud: "acme/search" }),
    "another workspace's": await sign({ aud: "other/payments" }),
    "another issuer's": await sign({ iss: origin }),
    expired: await sign({ exp: exp - 400 }),
    endless: await sign({ exp: undefined }),
    "a card's signature": await sign({}, { typ: "JOSE" }),
    "an envelope": await sign({}, { typ: "hopgate-envelope+jwt" }),
    "another key": await sign({}, {}, stranger.privateKey),
    "an unknown key": await sign({}, { kid: "2" }),
    "the public key as HMAC": await sign({}, { alg: "HS256" }, new TextEncoder().encode(keys)),
    "no signature": new UnsecuredJWT(claims).encode(),
  })) {
    const response = await post(agent, token);
    assert.equal(response.status, 401, name);
    assert.doesNotMatch(await response.text(), /eyJ/);
  }
  assert.equal((await post(await agentOf(`${origin}/down`), await sign())).status, 503);
});
