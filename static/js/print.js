// Puts any page on paper: light, unfolded, dated, and with its name on every sheet.
import { redrawAll } from "./charts.js";

const root = document.documentElement;
let undo = [];

function change(object, name, value) {
  const before = object[name];
  undo.push(() => (object[name] = before));
  object[name] = value;
}

addEventListener("beforeprint", () => {
  change(root.dataset, "theme", "light");
  for (const details of document.querySelectorAll("main details:not([open])")) change(details, "open", true);
  for (const time of document.querySelectorAll("time[data-ago]")) change(time, "textContent", time.title);
  const timeZone = document.querySelector("[data-clock]").dataset.clock;
  const now = `${new Date().toLocaleString("sv", { timeZone, dateStyle: "short", timeStyle: "short" })} ${timeZone}`;
  const doubt = document.body.classList.contains("offline") ? ", without a connection: it may be out of date" : "";
  const subject = document.querySelector("h1").textContent.trim().replace(/\s+/g, " ");
  root.style.setProperty("--subject", JSON.stringify(subject.slice(0, 80)));
  root.style.setProperty("--printed", JSON.stringify(`Coilwatch, printed ${now}${doubt}`));
  root.classList.add("printing");
  redrawAll();
});

addEventListener("afterprint", () => {
  undo.reverse().forEach((step) => step());
  undo = [];
  root.classList.remove("printing");
  redrawAll();
});

function printOnceLoaded(patience) {
  if (patience && document.querySelector(".htmx-request, [aria-busy=true]")) setTimeout(printOnceLoaded, 200, patience - 1);
  else print();
}

document.addEventListener("click", ({ target }) => target.closest("[data-print]") && printOnceLoaded(50));
