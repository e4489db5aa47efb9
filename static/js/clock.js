// Keeps the site's clock and every "5 min ago" counting.
const UNITS = [["years", 31557600, 2], ["months", 2629800, 3], ["days", 86400, 2], ["h", 3600, 2], ["min", 60, 1]];

function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const unit = UNITS.find(([, length, fewest]) => seconds >= length * fewest);
  return unit ? `${Math.floor(seconds / unit[1])} ${unit[0]} ago` : "just now";
}

function tick() {
  for (const time of document.querySelectorAll("time[data-ago]")) time.textContent = ago(time.dateTime);
  for (const clock of document.querySelectorAll("[data-clock]")) {
    const format = { timeZone: clock.dataset.clock, hour: "2-digit", minute: "2-digit", timeZoneName: "short" };
    clock.textContent = new Date().toLocaleTimeString("en-GB", format);
  }
}

tick();
setInterval(tick, 10_000);
document.addEventListener("htmx:afterSwap", tick);
