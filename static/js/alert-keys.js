// Working through the list of alerts without a mouse.
const row = () => document.activeElement.closest("#alert-rows tr");

function move(step) {
  const rows = [...document.querySelectorAll("#alert-rows tbody tr")];
  rows[row() ? rows.indexOf(row()) + step : 0]?.querySelector("a.title").focus();
}

function acknowledge() {
  const ticked = document.querySelector("#alert-rows :checked");
  (ticked ? document.getElementById("acknowledge-ticked") : row()?.querySelector("button"))?.click();
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  x: () => row()?.querySelector("[type=checkbox]")?.click(),
  c: () => document.getElementById("comment")?.focus(),
  a: acknowledge,
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  const action = KEYS[event.key?.toLowerCase()];
  if (!action || typing || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  action();
});
