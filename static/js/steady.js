// Live changes never wait, but the row or button under the pointer keeps its place: the page moves around it.
// Where that cannot be, a click on whatever took its place is refused.
import { toast } from "./toast.js";

const CONTROLS = "main form :is(button, [type=checkbox])";
const PARKED = 120_000; // a pointer left for longer does not keep the top of a list out of sight
const LARGEST_GAP = 240; // px left blank above the content, to make up for rows that have gone
const TREMOR = 12; // px
const REACTION = 700; // ms; a finger cannot be seen until it lands

const main = document.querySelector("main");
let pointer = JSON.parse(sessionStorage.pointer ?? null); // a new page is told nothing of a hand that rests
let surprised = null; // where the pointer was when something else came under it
let shifted = 0;
let gap = 0;
let drift = 0;

const under = (selector) => (pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest(selector)) ?? null;
const top = (element) => element.getBoundingClientRect().top;

// What pressing it would do.
function meaning(control) {
  if (!control) return "";
  const hidden = [...control.form.querySelectorAll("[type=hidden]:not([name=csrfmiddlewaretoken])")];
  return [control.form.getAttribute("action"), control.name, control.value, ...hidden.map((input) => input.value)].join();
}

function identity(element) {
  if (!element.matches("tr")) return [element.form.getAttribute("action"), element.name, element.textContent.trim().split(" ")[0]].join();
  return element.id || [...element.querySelectorAll("a")].map((link) => link.href).join() || element.textContent;
}

const layout = () => [...document.querySelectorAll(CONTROLS)].map((control) => meaning(control) + top(control)).join();

function shift(distance) {
  const wanted = scrollY + distance - gap;
  if (wanted < -LARGEST_GAP) return;
  gap = Math.max(0, -wanted);
  main.style.marginTop = `${gap}px`;
  document.body.style.minHeight = wanted > 0 ? `${Math.ceil(wanted) + innerHeight}px` : "";
  scrollTo(scrollX, Math.max(0, wanted));
  drift += distance;
}

// Notes how things lie, and returns what puts them back.
function hold() {
  const anchor = under("main tbody tr") ?? under(CONTROLS);
  const [name, place] = anchor ? [identity(anchor), top(anchor)] : [];
  const [aim, lay] = [meaning(under(CONTROLS)), pointer ? "" : layout()];
  return () => {
    if (pointer && Date.now() - pointer.time > PARKED) {
      if (drift) shift(Math.max(-drift, -scrollY + gap));
      drift = 0;
    } else if (anchor) {
      const candidates = anchor.isConnected ? [anchor] : [...document.querySelectorAll(`main tbody tr, ${CONTROLS}`)];
      const same = candidates.find((element) => identity(element) === name);
      if (same && Math.abs(top(same) - place) >= 1) shift(top(same) - place);
    } else if (gap) shift(gap);
    if (meaning(under(CONTROLS)) !== aim) surprised = pointer;
    if (lay && lay !== layout()) shifted = Date.now();
  };
}

export function steadily(change) {
  const restore = hold();
  change();
  restore();
}

document.addEventListener("htmx:beforeSwap", ({ detail: { target } }) => {
  if (target.matches("[hx-trigger*=refresh]")) document.addEventListener("htmx:afterSettle", hold(), { once: true });
});

document.addEventListener("pointermove", ({ clientX: x, clientY: y, pointerType }) => {
  pointer = pointerType === "touch" ? null : { x, y, time: Date.now() };
  drift = 0;
  if (surprised && Math.hypot(x - surprised.x, y - surprised.y) > TREMOR) surprised = null;
});
document.documentElement.addEventListener("pointerleave", () => (pointer = surprised = null));
addEventListener("pagehide", () => (sessionStorage.pointer = JSON.stringify(pointer)));
document.addEventListener("wheel", () => ([drift, surprised] = [0, null]), { passive: true });

document.addEventListener("click", (event) => {
  const unsure = event.pointerType === "touch" ? Date.now() - shifted < REACTION : surprised;
  if (!unsure || !event.detail || !event.target.closest(CONTROLS)) return;
  event.preventDefault();
  event.stopPropagation();
  surprised = null;
  toast("That had just changed, so nothing was done. Read it, and press again.");
}, true);
