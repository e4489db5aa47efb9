document.addEventListener("change", ({ target }) => target.closest("form[data-submit-on-change]")?.requestSubmit());

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(target)) menu.open = false;
});

// What scrolls sideways must be reachable by keyboard.
function markScrollers() {
  for (const box of document.querySelectorAll(".scroll, pre")) if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
}

new ResizeObserver(markScrollers).observe(document.body);
document.addEventListener("htmx:afterSwap", markScrollers);
document.querySelectorAll("nav [aria-current=page]").forEach((link) => (link.parentElement.scrollLeft = link.offsetLeft - 120));
