/** @param {string} gateway */
export function parseGateway(gateway) {
  if (!/^https?:\/\//i.test(gateway) || !URL.canParse(gateway)) {
    throw new TypeError(`the gateway's URL must start with https:// or http://, not "${gateway}"`);
  }
  return new URL(gateway);
}
