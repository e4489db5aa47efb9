import "./charts.js";
import "./clock.js";
import "./panels.js";
