document.addEventListener("change", ({ target }) => target.closest("form[data-submit-on-change]")?.requestSubmit());

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(target)) menu.open = false;
});
