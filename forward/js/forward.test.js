import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import * as forward from "./forward.js";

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

await test("only the gateway gets the key and the chain", async () => {
  const web = forward.client("https://Gateway.test:443/", "key", (input, init) => {
    const { headers } = new Request(input, init);
    return Promise.resolve(Response.json([headers.get("Authorization"), headers.get(forward.HEADER), headers.get("Accept")]));
  });
  const init = { headers: { Accept: "kept" } };
  /** @type {typeof fetch} */
  const chained = (...call) => forward.withChain("chain", () => web(...call));
  const url = "https://gateway.test/a2a/b";
  for (const response of [chained(url, init), chained(new URL(url), init), chained(new Request(url, init))]) {
    assert.deepEqual(await (await response).json(), ["Bearer key", "chain", "kept"]);
  }
  for (const other of ["http://gateway.test/", "https://gateway.test:444/", "https://gateway.test.other.test/"]) {
    assert.deepEqual(await (await chained(other, init)).json(), [null, null, "kept"], other);
  }
  assert.deepEqual(await (await web(url)).json(), ["Bearer key", null, null]);
});

await test("a redirect does not take the chain elsewhere", async (t) => {
  const elsewhere = await serve(t, (_request, response) => response.end());
  const gateway = await serve(t, (_request, response) => response.writeHead(307, { Location: elsewhere }).end());
  const response = await forward.withChain("chain", () => forward.client(gateway, "key")(gateway));
  assert.equal(response.status, 307);
});

await test("each request has its own chain once its body has been read", async (t) => {
  const url = await serve(t, (request, response) => {
    forward.handler(request, response, () => request.on("end", () => response.end(forward.chain())).resume());
  });
  for (const chain of ["first", "second", ""]) {
    const response = await fetch(url, { method: "POST", body: "x".repeat(1 << 20), headers: chain ? { [forward.HEADER]: chain } : {} });
    assert.equal(await response.text(), chain);
  }
});

await test("usage holds the figures that were given", () => {
  assert.deepEqual(forward.usage({ tokens: 0 }), { delegation: { usage: { tokens: 0 } } });
  assert.deepEqual(forward.usage({ moneyUsd: 0.1 + 0.2 }), { delegation: { usage: { money_usd: 0.3 } } });
  assert.throws(() => forward.usage({ tokens: 1.5 }), /tokens/);
  assert.throws(() => forward.usage({ moneyUsd: NaN }), /moneyUsd/);
});

await test("a bad setting is named without quoting the key", () => {
  assert.throws(() => forward.client("gateway.test:443", "key"), /must start with https/);
  for (const key of ["", "secret\n"]) {
    assert.throws(() => forward.client("https://gateway.test", key), /^(?!.*secret).*gateway key/s);
  }
});

await test("a token is asked for each request to the gateway alone", async () => {
  const tokens = ["first", "second", "secret\n"];
  const next = () => Promise.resolve(tokens.shift() ?? "");
  const web = forward.client("https://gateway.test", next, (input, init) => Promise.resolve(Response.json(new Request(input, init).headers.get("Authorization"))));
  const seen = [];
  for (const url of ["https://gateway.test/", "https://other.test/", "https://gateway.test/"]) seen.push(await (await web(url)).json());
  assert.deepEqual(seen, ["Bearer first", null, "Bearer second"]);
  await assert.rejects(web("https://gateway.test/"), /^(?!.*secret).*gateway key/s);
});
