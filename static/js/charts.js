// Draws the figures that the server built. Plotly is large, so it loads only on pages that have one.
const CONFIG = { displayModeBar: false, showTips: false, doubleClick: "reset" };
const NARROW = 500; // px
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

const printing = () => document.documentElement.classList.contains("printing");

const resizer = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.clientWidth && target.clientWidth !== target.layout?.width && !printing()) draw(target, ...drawn.get(target));
  }
});

// Each row of a figure of readings has its legend above it, whose height is known only once it is drawn.
function roomForLegends(element, layout) {
  const { rows, legendHeight } = layout.meta;
  const suffix = (index) => (index ? index + 1 : "");
  const legends = rows.map((_, index) => Math.max(legendHeight, (element.querySelector(`g.legend${suffix(index)} .bg`)?.getBBox().height ?? 0) + 5));
  if (legends.every((height) => height === legendHeight)) return null;
  const total = [...rows, ...legends].reduce((sum, height) => sum + height);
  const changes = { height: total + layout.margin.b };
  let top = total;
  for (const [index, height] of rows.entries()) {
    top -= legends[index];
    changes[`legend${suffix(index)}.y`] = top / total;
    changes[`yaxis${suffix(index)}.domain`] = [(top - height) / total, top / total];
    top -= height;
  }
  return changes;
}

export async function draw(element, json, config = {}) {
  const style = getComputedStyle(element);
  const themed = (key, value) =>
    typeof value === "string" && /^var\(--[\w-]+\)$/.test(value) ? style.getPropertyValue(value.slice(4, -1)) : value;
  const { data, layout } = JSON.parse(json, themed);
  drawn.set(element, [json, config]);
  const Plotly = window.Plotly ?? (await plotly()); // a printer does not wait
  if (!element.isConnected) return;
  const width = printing() ? Number(style.getPropertyValue("--paper-width")) : element.clientWidth || undefined;
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false; // a finger must be able to scroll past
  for (const [name, legend] of Object.entries(layout)) if (name.startsWith("legend") && legend.title && width < NARROW) legend.title.side = "top";
  const drawing = Plotly.react(element, data, { ...layout, width }, { ...CONFIG, ...config });
  const changes = layout.meta?.rows && roomForLegends(element, layout);
  await Promise.all([drawing, changes && Plotly.relayout(element, changes)]);
  if (element.isConnected) resizer.observe(element);
}

function drawNew() {
  for (const element of document.querySelectorAll(".chart[data-figure]")) {
    if (!drawn.has(element)) draw(element, element.dataset.figure);
  }
}

export function redrawAll() {
  for (const element of document.querySelectorAll(".chart")) if (drawn.has(element)) draw(element, ...drawn.get(element));
}

drawNew();
document.addEventListener("htmx:afterSwap", drawNew);
document.addEventListener("theme", redrawAll);
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (!drawn.has(target)) return;
  resizer.unobserve(target);
  window.Plotly?.purge(target);
});
