// What every form does: it is sent once, asks before it destroys, and loses nothing that was typed.
import { toast } from "./toast.js";

const DESTROYS = /\/(remove|delete|revoke|undo|forget|end|cancel)\/$/;
const IMPATIENCE = 5000; // after this a form may be sent again; the server knows a repeat
const sent = new WeakMap();
let confirmed = null;

// A page of its own, or a folded section, has asked already.
function question(form, button) {
  const worded = button?.dataset.confirm ?? form.dataset.confirm;
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  if (worded !== undefined || !DESTROYS.test(action) || action === location.pathname || form.closest("details")) return worded;
  const subject = form.closest("tr")?.cells[0] ?? document.querySelector("h1");
  return `${button?.textContent.trim() ?? "Go ahead"}: ${subject.textContent.trim()}?`;
}

// Not confirm(), which would stop the alert bar and its sound.
function ask(text, form, button) {
  const dialog = document.createElement("dialog");
  dialog.innerHTML = `<p id="question"></p><form method="dialog" class="actions">
    <button class="primary" value="yes"></button><button autofocus>Keep it</button></form>`;
  dialog.setAttribute("aria-labelledby", "question");
  dialog.querySelector("p").textContent = text;
  dialog.querySelector("button").textContent = button?.textContent.trim() || "Go ahead";
  dialog.onclose = () => {
    dialog.remove();
    delete form.dataset.asking;
    if (!dialog.returnValue) return;
    if (!form.isConnected) return toast("That changed while you were asked, so nothing was done.");
    confirmed = form;
    form.requestSubmit(button);
    confirmed = null;
  };
  form.dataset.asking = "";
  document.body.append(dialog);
  dialog.showModal();
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.getAttribute("method") !== "post" || event.defaultPrevented) return;
  if (Date.now() - sent.get(form) < IMPATIENCE) return event.preventDefault();
  const text = form !== confirmed && question(form, submitter);
  if (!text) return sent.set(form, Date.now());
  event.preventDefault();
  ask(text, form, submitter);
});

// The second half of a double click may land on the next page, or on the question.
document.addEventListener("click", (event) => event.detail > 1 && event.target.closest("button")?.type === "submit" && event.preventDefault(), true);

// Reload and Back fetch the page, and never send its form again.
history.replaceState(history.state, "");

// On a long form, what was refused may be out of sight.
const refused = document.querySelector("[aria-invalid=true]");
refused?.closest("details")?.setAttribute("open", "");
refused?.focus();

// Filters must say what the list shows, not what was chosen on leaving it.
const filters = document.querySelectorAll("form[role=search], form[data-submit-on-change]");
for (const form of filters) form.setAttribute("autocomplete", "off");
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const form of filters) form.reset();
  for (const form of document.forms) sent.delete(form);
});

// A refresh may take away the box that someone was writing in, as when a colleague answers first.
document.addEventListener("htmx:beforeSwap", ({ detail: { target } }) => {
  const written = [...target.querySelectorAll(":is(textarea, input:not([type]))[hx-preserve]")].filter((box) => box.value);
  const rescue = () => written.forEach((box) => box.isConnected || toast(`This has been dealt with meanwhile. You had written: ${box.value}`));
  target.addEventListener("htmx:afterSwap", rescue, { once: true });
});
