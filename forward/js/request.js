/**
 * Serves the rest of a request with a value in a storage.
 *
 * @template T
 * @param {import("node:async_hooks").AsyncLocalStorage<T>} storage
 * @param {T} value
 * @param {import("./types.js").Incoming} request
 * @param {() => void} next
 */
export function serveUnder(storage, value, request, next) {
  // The body's events come from the socket, whose context lacks the value, and a body
  // parser goes on from there. Only this storage is entered, so that others keep theirs.
  const emit = request.emit.bind(request);
  request.emit = (...event) => storage.run(value, () => emit(...event));
  storage.run(value, next);
}
