import "./charts.js";
import "./clock.js";
import "./controls.js";
import "./forms.js";
import "./steady.js";
import "./panels.js";
import "./print.js";
import "./live.js";
