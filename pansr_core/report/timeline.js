// The timeline, on which a click moves the video. Uses player.js and charts.js.
"use strict";

const CAMERA_COLOURS = ["#1f7ab0", "#e08a00", "#2a9d5c", "#8e55b5", "#7a5c3c", "#5d6d7a"];
const PANELS = [
  {
    key: "blind",
    title: "blind",
    share: 1,
    axis: { range: [-1, 1], showticklabels: false, showgrid: false },
  },
  { key: "nearest", title: "nearest<br>range, m", share: 3 },
  { key: "obstacles", title: "obstacles", share: 2 },
  {
    key: "scan",
    title: "scan",
    share: 1.2,
    axis: { range: [-0.3, 1.3], tickvals: [0, 1], ticktext: ["no", "yes"] },
  },
  { key: "gap", title: "frame<br>gap, s", share: 2 },
  { key: "latency", title: "latency,<br>ms", share: 2 },
];

function blindTrace(spansS, unitS) {
  const point = (timeS, label) => ({ x: timeS / unitS, y: 0, timeS, label });
  const points = spansS.flatMap(([startS, endS]) => [
    point(startS, "blind"),
    point(endS, "spell ends"),
    null,
  ]);
  // The markers keep a short spell visible.
  const marker = { symbol: "line-ns", size: 14, line: { color: RED, width: 1.5 } };
  return traceOf(points, { mode: "lines+markers", line: { color: RED, width: 20 }, marker });
}

function cameraTraces(camera, colour, unitS) {
  return PANELS.slice(1).flatMap((panel, index) => {
    const points = camera.lines[panel.key].map(([timeS, y]) => {
      const label = `${camera.name} ${panel.key} ${y}`;
      return y === null ? null : { x: timeS / unitS, y, timeS, camera: camera.name, label };
    });
    const lonePoints = points.filter((point, n) => point && !points[n - 1] && !points[n + 1]);
    const shared = { yaxis: `y${index + 2}`, name: plain(camera.name), legendgroup: colour };
    const showlegend = index === 0 && camera.name !== "";
    return [
      traceOf(points, {
        ...shared,
        showlegend,
        mode: "lines",
        line: { color: colour, width: 1.5 },
      }),
      traceOf(lonePoints, { ...shared, mode: "markers", marker: { color: colour, size: 4 } }),
    ];
  });
}

function panelAxes() {
  const whole = PANELS.reduce((sum, panel) => sum + panel.share, 0);
  const axes = {};
  let top = 1;
  PANELS.forEach((panel, index) => {
    const bottom = Math.max(top - panel.share / whole, 0);
    axes[index ? `yaxis${index + 1}` : "yaxis"] = {
      domain: [bottom, top - 0.025],
      title: { text: panel.title, font: { size: 11 }, standoff: 12 },
      rangemode: "tozero",
      fixedrange: true,
      zeroline: false,
      ...panel.axis,
    };
    top = bottom;
  });
  return axes;
}

async function drawTimeline(chart, timeline) {
  const unitS = timeline.end_s > 300 ? 60 : 1;
  const traces = timeline.cameras.flatMap((camera, index) =>
    cameraTraces(camera, CAMERA_COLOURS[index % CAMERA_COLOURS.length], unitS),
  );
  const xaxis = {
    anchor: "free",
    position: 0,
    range: [0, timeline.end_s / unitS],
    title: { text: unitS === 1 ? "seconds" : "minutes" },
    zeroline: false,
  };
  await Plotly.newPlot(
    chart,
    [blindTrace(timeline.blind, unitS), ...traces],
    { ...LAYOUT, xaxis, ...panelAxes() },
    CONFIG,
  );

  // Plotly reports a click only on a point. Between points, and in a dropout, the place counts.
  let clickedPoint = null;
  chart.on("plotly_click", (event) => (clickedPoint = event.points[0].customdata));
  chart.addEventListener("click", (event) => {
    if (clickedPoint) {
      seek(clickedPoint.timeS, clickedPoint.camera);
    } else if (event.target.classList.contains("nsewdrag")) {
      const panel = event.target.getBoundingClientRect();
      const share = (event.clientX - panel.left) / panel.width;
      const [left, right] = chart.layout.xaxis.range;
      seek(Math.max(unitS * (left + share * (right - left)), 0));
    }
    clickedPoint = null;
  });

  // The playhead is not Plotly's, which would draw the chart again as the video plays.
  const playhead = chart.appendChild(document.createElement("div"));
  playhead.id = "playhead";
  const movePlayhead = () => {
    const [left, right] = chart.layout.xaxis.range;
    const share = (shownS / unitS - left) / (right - left);
    const { l, r } = LAYOUT.margin;
    playhead.hidden = share < 0 || share > 1;
    playhead.style.left = `calc(${l}px + ${share} * (100% - ${l + r}px))`;
  };
  chart.on("plotly_relayout", movePlayhead);
  timeListeners.push(movePlayhead);
  movePlayhead();
}

drawTimeline(document.getElementById("timeline"), charts.timeline);
