// Tables that are too wide for the screen. On a phone they are stacked, and otherwise they scroll.
const phone = matchMedia("screen and (max-width: 640px)");

const right = (element) => element.getBoundingClientRect().right;

// Each cell but the first takes its column's heading with it.
function stack(table) {
  const headings = [...table.tHead.rows[0].cells].map((cell) => (cell.querySelector(".visually-hidden") ? "" : cell.textContent.trim()));
  for (const row of table.querySelectorAll("tbody tr")) {
    if (row.cells.length !== headings.length) continue;
    for (const [index, cell] of [...row.cells].entries()) {
      if (!cell.textContent.trim() && !cell.children.length) cell.replaceChildren();
      else if (index && headings[index]) cell.dataset.label ??= headings[index];
    }
  }
  table.classList.add("stacked", "labelled");
}

// A table that was given a least width is meant to scroll.
const canStack = (table) => table.tHead?.rows.length === 1 && !parseFloat(getComputedStyle(table).minWidth);

function fit() {
  for (const table of phone.matches ? document.querySelectorAll("main table:not(.stacked)") : []) {
    if (right(table) > right(table.parentElement) + 1 && canStack(table)) stack(table);
  }
  for (const box of document.querySelectorAll(".scroll, pre")) if (box.scrollWidth > box.clientWidth) box.tabIndex = 0; // for the keyboard
}

fit();
addEventListener("resize", fit);
document.addEventListener("htmx:afterSwap", fit);
document.addEventListener("toggle", fit, true);
