// What the timeline and the map share. Plotly draws both, from the data of trip_charts.py.
"use strict";

const INK = "#17232e";
const RED = "#d81e37";
const LAYOUT = {
  font: { family: "system-ui, sans-serif", size: 11, color: INK },
  plot_bgcolor: "#f6f9fb",
  hovermode: "closest",
  hoverdistance: 8,
  legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
  margin: { l: 85, r: 15, t: 30, b: 40, autoexpand: false },
};
// The buttons are listed, since some versions add one that uploads the chart.
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]],
};

// Plotly reads tags and links in every label.
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

// A trace of points {x, y, timeS, camera, label}. A null breaks its line.
function traceOf(points, style) {
  return {
    x: points.map((point) => point?.x ?? null),
    y: points.map((point) => point?.y ?? null),
    hovertext: points.map((point) => point && `${plain(point.label)} at ${clockText(point.timeS)}`),
    customdata: points,
    hoverinfo: "text",
    showlegend: false,
    ...style,
  };
}
