// The readings chart of a transformer. Choosing a span or zooming fetches that period at full detail.
import { draw } from "./charts.js";
import { failed } from "./panels.js";

const panel = document.getElementById("readings");
const chart = panel.querySelector(".chart");
const buttons = panel.querySelectorAll("[data-span]");
const all = panel.querySelector("[name=all]");
const unzoom = panel.querySelector("[data-unzoom]");
const opened = new URLSearchParams(location.search);
let span = [...buttons].some((button) => button.dataset.span === opened.get("span")) ? opened.get("span") : "";
let zoom = opened.get("start") > 0 && opened.get("stop") > 0 ? { start: opened.get("start"), stop: opened.get("stop") } : null;
all.checked = opened.has("all");
let requests = 0;
let listening = false;

async function load() {
  const request = ++requests;
  const query = new URLSearchParams({ ...(span && { span }), ...(all.checked && { all: true }), ...zoom });
  history.replaceState(null, "", `${location.pathname}${query.size ? `?${query}` : ""}${location.hash}`); // for a reload, or a link
  unzoom.hidden = !zoom;
  panel.querySelector("[data-hint]").hidden = Boolean(zoom);
  panel.ariaBusy = true;
  for (const button of buttons) button.ariaPressed = !zoom && button.dataset.span === span;
  try {
    const response = await fetch(`${panel.dataset.source}?${query}`, { redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    const figure = await response.text();
    if (request !== requests) return;
    chart.hidden = !figure;
    panel.querySelector(".empty").hidden = Boolean(figure);
    if (figure) await draw(chart, figure, { doubleClick: false });
    failed(panel, false);
  } catch {
    return failed(panel, true);
  } finally {
    if (request === requests) panel.ariaBusy = false;
  }
  if (chart.on && !listening) listen();
}

function listen() {
  listening = true;
  const milliseconds = (end) => (typeof end === "number" ? end : Date.parse(`${end.replace(" ", "T")}${end.includes(":") ? "Z" : ""}`));
  chart.on("plotly_relayout", (change) => {
    if (!("xaxis.range[0]" in change || "xaxis.range[1]" in change)) return;
    const [start, stop] = chart.layout.xaxis.range.map(milliseconds);
    zoom = { start, stop };
    load();
  });
  chart.on("plotly_doubleclick", () => choose(span));
}

function choose(chosen) {
  [span, zoom] = [chosen, null];
  load();
}

for (const button of buttons) button.addEventListener("click", () => choose(button.dataset.span));
unzoom.addEventListener("click", () => choose(span));
panel.addEventListener("change", load);
panel.addEventListener("refresh", load);
load();
