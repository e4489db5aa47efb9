document.addEventListener("change", ({ target }) => target.closest("form[data-submit-on-change]")?.requestSubmit());

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(target)) menu.open = false;
});

// Paper cannot be clicked, so a report shows everything.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("main details:not([open])");
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});
