// Keeps a live page up to date. The page is whole without it.

const seconds = 1000;
const visibleEvery = 5 * seconds;
const hiddenEvery = 15 * seconds; // and then only for the title
const idleAfter = 30 * 60 * seconds; // so a tab that is left open makes a bounded number of requests

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const title = document.title.replace(/^\(\d+\+?\) /, "");

let lastInput = Date.now();
let lastMove = 0;
let leaving = false;
let paused = false;
let fetching = false;
let timer = 0;

/** Says why the page is not up to date, or nothing. */
function say(why = "") {
  const state = document.getElementById("live-state");
  state?.replaceChildren(why && ` · ${why}`);
  state?.parentElement?.classList.toggle("stale", why !== "");
}

class SignedOut extends Error {}

/** @param {string} address */
async function get(address) {
  const answer = await fetch(address, {
    headers: { "X-Hopgate-Poll": "1" },
    redirect: "manual",
    signal: AbortSignal.timeout(20 * seconds),
  });
  if (answer.type === "opaqueredirect") throw new SignedOut();
  if (!answer.ok) throw new Error(`HTTP ${String(answer.status)}`);
  return answer.text();
}

/** Returns the rows in view, if the reader has scrolled to them. */
function rowsInView() {
  return [...main.querySelectorAll("tr[id], li[id]")].filter((row) => {
    const { top } = row.getBoundingClientRect();
    return scrollY > 0 && top >= 0 && top < innerHeight;
  });
}

/**
 * Returns why the page must stay as it is for now, if it must.
 * @param {Document} fresh
 */
function holdFor(fresh) {
  if (main.querySelector("[popover]:popover-open")) return "held while you confirm";
  if (getSelection()?.isCollapsed === false) return "held while text is selected";
  if (Date.now() - lastMove < seconds && main.querySelector("td button:hover")) return "held under your pointer";
  if (rowsInView().some((row) => row.closest(".feed") && !fresh.getElementById(row.id))) return "scroll to the top for newer hops";
  return "";
}

/**
 * Returns what an element has in common with its fresh copy. A box that was ticked
 * must never come to stand for another row.
 * @param {Element} element
 */
function keyOf(element) {
  const purpose = element.getAttribute(element.matches("[type=checkbox]") ? "value" : "action");
  return element.getAttribute("id") ?? [element.tagName, element.classList[0], purpose].join(" ");
}

/**
 * Makes an element like its fresh copy. What stays is not replaced, so focus, typing
 * and opened folds stay with it.
 * @param {Element} old
 * @param {Element} fresh
 */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }

  const spare = Map.groupBy([...old.children], keyOf);
  const wanted = [...fresh.childNodes].map((node) => {
    const kept = node instanceof Element ? spare.get(keyOf(node))?.shift() : undefined;
    if (kept) morph(kept, /** @type {Element} */ (node));
    return kept ?? node;
  });
  const stays = new Set(wanted);
  for (const node of [...old.childNodes]) if (!stays.has(node)) node.remove();
  let next = old.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else old.insertBefore(node, next);
  }
}

async function update() {
  if (document.hidden) {
    document.title = (await get("waiting")) + title;
    return;
  }
  const fresh = new DOMParser().parseFromString(await get(location.href), "text/html");
  const content = fresh.querySelector("main");
  const why = holdFor(fresh);
  document.title = fresh.title;
  if (content && !why && !leaving) {
    const warning = main.querySelector("#notice.warn"); // that a form did nothing stays true
    if (warning) content.querySelector("header")?.before(warning.cloneNode(true));
    const [row] = rowsInView();
    const top = row?.getBoundingClientRect().top ?? 0;
    morph(main, content);
    if (row?.isConnected) scrollBy(0, row.getBoundingClientRect().top - top);
  }
  say(why);
}

async function poll() {
  clearTimeout(timer);
  if (fetching) return;
  paused = Date.now() - lastInput > idleAfter;
  if (paused) {
    document.title = `Paused · ${title}`;
    say("paused until you are back");
    return;
  }
  try {
    fetching = true;
    await update();
  } catch (error) {
    const signedOut = error instanceof SignedOut;
    document.title = `${signedOut ? "Signed out" : "Stale"} · ${title}`;
    say(signedOut ? "your sign-in has ended; reload to sign in" : "the update failed; trying again");
    paused = signedOut;
  } finally {
    fetching = false;
  }
  if (!paused) schedule();
}

function schedule() {
  timer = setTimeout(() => void poll(), document.hidden ? hiddenEvery : visibleEvery);
}

/** @param {Event} event */
function noteInput(event) {
  const away = Date.now() - lastInput > visibleEvery;
  lastInput = Date.now();
  if (event.type === "pointermove") lastMove = lastInput;
  if ((paused && away) || event.type === "visibilitychange") void poll();
}

for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) addEventListener(type, noteInput, { passive: true });
document.addEventListener("visibilitychange", (event) => {
  if (!document.hidden) noteInput(event);
});
// A form that is on its way keeps its token, so that a second click is known for a repeat.
addEventListener("submit", () => {
  leaving = true;
  setTimeout(() => (leaving = false), 30 * seconds);
});
schedule();
