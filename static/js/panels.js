// Turns live notices into refreshes. An element with data-live="topic ..." gets a "refresh" event when one of its
// topics is announced for its data-unit, at most once every data-pause seconds. The topic "*" refreshes everything.
const RETRY = 5000;
const waiting = new WeakSet();
const refreshed = new WeakMap();

function inUse(element) {
  const focused = document.activeElement;
  const typing = element.contains(focused) && focused.matches("textarea, select, input:not([type=checkbox])");
  return element.querySelector("[data-asking]") || typing && Date.now() - lastInput < 30_000;
}

function refresh(element, delay) {
  if (waiting.has(element)) return;
  waiting.add(element);
  const pause = 1000 * (element.dataset.pause ?? 1);
  setTimeout(() => {
    waiting.delete(element);
    if (!element.isConnected) return;
    if (inUse(element)) return refresh(element, 1000);
    refreshed.set(element, Date.now());
    element.dispatchEvent(new Event("refresh"));
  }, delay ?? Math.max(0, (refreshed.get(element) ?? 0) + pause - Date.now()));
}

export function failed(element, isFailed) {
  element.classList.toggle("failed", isFailed);
  if (isFailed) refresh(element, RETRY);
}

let lastInput = 0;
for (const name of ["input", "focusin"]) document.addEventListener(name, () => (lastInput = Date.now()));

document.addEventListener("notice", ({ detail: { topic, units } }) => {
  for (const element of document.querySelectorAll("[data-live]")) {
    const { live, unit } = element.dataset;
    const concerned = live.split(" ").includes(topic) && (!unit || !units || units.includes(Number(unit)));
    if (topic === "*" || concerned) refresh(element);
  }
});

document.addEventListener("htmx:afterRequest", ({ detail: { elt, successful } }) => {
  if (elt.dataset?.live) failed(elt, !successful);
});

// A refresh keeps open whatever the reader had opened, and keeps the keyboard's place.
document.addEventListener("htmx:beforeSwap", ({ detail: { target } }) => {
  const opened = [...target.querySelectorAll("details[id][open]")].map((details) => details.id);
  const link = target.contains(document.activeElement) && document.activeElement.getAttribute("href");
  const restore = () => {
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
    if (link) target.querySelector(`a[href="${CSS.escape(link)}"]`)?.focus({ preventScroll: true });
  };
  target.addEventListener("htmx:afterSwap", restore, { once: true });
});
