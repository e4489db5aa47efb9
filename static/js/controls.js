document.addEventListener("change", ({ target }) => target.closest("form[data-submit-on-change]")?.requestSubmit());

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(target)) menu.open = false;
});

const current = document.querySelector(".topbar nav [aria-current]");
if (current) current.parentElement.scrollLeft = current.getBoundingClientRect().right - current.parentElement.getBoundingClientRect().right + 36;

// A long page lists its sections, whichever it has.
for (const nav of document.querySelectorAll("nav.contents")) {
  for (const { id, ariaLabel } of document.querySelectorAll("nav.contents ~ section[id], nav.contents ~ div section[id]")) {
    nav.append(Object.assign(document.createElement("a"), { href: `#${id}`, textContent: ariaLabel }));
  }
}
