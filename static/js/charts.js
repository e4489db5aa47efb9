// Draws the figures that the server built. Plotly is large, so it loads only on pages that have one.
const CONFIG = { displayModeBar: false, showTips: false, doubleClick: "reset" };
const drawn = new WeakMap();
let loading;

function plotly() {
  return (loading ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: "/static/vendor/plotly.min.js" });
    script.onload = () => resolve(window.Plotly);
    script.onerror = (error) => {
      loading = undefined;
      reject(error);
    };
    document.head.append(script);
  }));
}

const resizer = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    if (target.layout && contentRect.width) window.Plotly.relayout(target, { width: contentRect.width });
  }
});

export async function draw(element, json, config = {}) {
  const style = getComputedStyle(element);
  const themed = (key, value) =>
    typeof value === "string" && /^var\(--[\w-]+\)$/.test(value) ? style.getPropertyValue(value.slice(4, -1)) : value;
  const { data, layout } = JSON.parse(json, themed);
  drawn.set(element, [json, config]);
  const Plotly = await plotly();
  if (!element.isConnected) return;
  await Plotly.react(element, data, { ...layout, width: element.clientWidth || undefined }, { ...CONFIG, ...config });
  resizer.observe(element);
}

function drawNew() {
  for (const element of document.querySelectorAll(".chart[data-figure]")) {
    if (!drawn.has(element)) draw(element, element.dataset.figure);
  }
}

function redrawAll() {
  for (const element of document.querySelectorAll(".chart")) if (drawn.has(element)) draw(element, ...drawn.get(element));
}

drawNew();
document.addEventListener("htmx:afterSwap", drawNew);
document.addEventListener("theme", redrawAll);
matchMedia("print").addEventListener("change", redrawAll);
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (!drawn.has(target)) return;
  resizer.unobserve(target);
  window.Plotly?.purge(target);
});
