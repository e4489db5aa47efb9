// The live feed: keeps the alert bar current, passes notices on to the panels, and shows when the feed is lost.
import { sound } from "./sound.js";
import { steadily } from "./steady.js";

const SILENCE = 20_000; // the server reports every 5 s
const GRACE = 1_500; // leaving a page also closes its socket
const HANDSHAKE = 500; // after a slower one, the page cannot tell what it missed
const SIGNED_OUT = 4401;

const bar = document.getElementById("alert-status");
const banner = document.getElementById("lost");
const title = document.title;
let socket, watchdog, warning, shown;
let failures = 0;
let behind = false;

const standing = () => bar.firstElementChild.dataset;
const announce = (topic, units = null) => document.dispatchEvent(new CustomEvent("notice", { detail: { topic, units } }));

function reflect(lost) {
  const { waiting, sounding, annunciated } = standing();
  banner.hidden = !lost;
  document.body.classList.toggle("offline", lost);
  document.title = lost ? `Connection lost · ${title}` : Number(waiting) ? `(${waiting}) ${title}` : title;
  sound({ severity: sounding, annunciated: Number(annunciated), blind: lost || !!bar.querySelector("[data-stopped]") });
}

function lose() {
  behind = true;
  warning ??= setTimeout(() => reflect(true), GRACE);
}

function showStatus(html) {
  if (html !== shown) steadily(() => (bar.innerHTML = shown = html));
  if (behind) announce("*");
  clearTimeout(warning);
  [behind, warning, failures] = [false, undefined, 0];
  reflect(false);
}

function receive({ data }) {
  watch();
  const message = JSON.parse(data);
  if (message.topic === "status") showStatus(message.html);
  else if (message.topic === "unavailable") lose();
  else if (message.topic !== "alerts") announce(message.topic, message.units);
}

function watch() {
  clearTimeout(watchdog);
  watchdog = setTimeout(reconnect, SILENCE);
}

function connect() {
  // Given the page's age, the server sends what was announced while it loaded.
  const query = behind ? "" : `?age=${Math.ceil(performance.now()) + HANDSHAKE}`;
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/alerts/${query}`);
  const asked = Date.now();
  socket.onopen = () => (behind ||= Date.now() - asked > HANDSHAKE);
  socket.onmessage = receive;
  socket.onclose = ({ code }) => (code === SIGNED_OUT ? setTimeout(() => location.reload(), GRACE) : reconnect());
  watch();
}

function reconnect() {
  clearTimeout(watchdog);
  socket.onmessage = socket.onclose = null;
  socket.close();
  lose();
  // Spread out, so that a control room's screens do not all come back in the same instant.
  setTimeout(connect, Math.min(500 * 2 ** failures++, 4_000) * (0.5 + Math.random()));
}

if (bar) {
  reflect(false);
  connect();
}
