// Optional sound. A warning chimes once. A critical alert repeats until it is acknowledged, and so does a lost feed.
const TONES = { critical: [988, 740, 988, 740, 988], warning: [660, 880], blind: [330, 262] };
const REPEAT = 15_000;

const button = document.getElementById("sound");
let audio;
let state = {};

const wanted = () => localStorage.sound === "on";

function label() {
  button.setAttribute("aria-pressed", wanted());
  // A browser keeps a page silent until someone has clicked in it.
  button.textContent = !wanted() ? "Sound off" : audio?.state === "running" ? "Sound on" : "Click for sound";
}

function wake() {
  if (wanted()) {
    audio ??= Object.assign(new AudioContext(), { onstatechange: () => sound(state) });
    audio.resume();
  }
  label();
}

function play(name) {
  if (!wanted() || audio?.state !== "running") return false;
  for (const [index, frequency] of TONES[name].entries()) {
    const start = audio.currentTime + 0.2 * index;
    const [tone, volume] = [new OscillatorNode(audio, { type: "triangle", frequency }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.5, start).exponentialRampToValueAtTime(0.01, start + 0.19);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.19);
  }
  return true;
}

export function sound(now) {
  state = now;
  label();
  if (state.annunciated > Number(localStorage.heard ?? 0) && play(state.severity)) localStorage.heard = state.annunciated;
}

if (button) {
  button.addEventListener("click", () => {
    const blocked = button.textContent === "Click for sound";
    localStorage.sound = wanted() && !blocked ? "off" : "on";
    wake();
    if (wanted()) audio.resume().then(() => play("warning"));
  });
  for (const name of ["click", "keydown"]) {
    document.addEventListener(name, ({ target }) => target === button || wake());
  }
  addEventListener("storage", wake);
  setInterval(() => (state.severity === "critical" ? play("critical") : state.blind && play("blind")), REPEAT);
  wake();
}
