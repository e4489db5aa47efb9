import "./charts.js";
import "./clock.js";
import "./controls.js";
import "./panels.js";
import "./live.js";
