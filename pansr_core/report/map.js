// The route, on which a click moves the video. Uses player.js and charts.js.
"use strict";

const TRACK_COLOUR = "#c23bc2";
const LABELLED_TRACKS = 20;

async function drawMap(chart, map) {
  const place = (xM, yM) => (map.frame ? { x: xM, y: yM } : { x: -yM, y: xM });
  const point = ([timeS, xM, yM], label, camera) =>
    xM === null ? null : { ...place(xM, yM), timeS, label, camera };
  const trackName = (track) => `#${track.id} ${track.class_name}`;
  const own = map.own.map((row) => point(row, "own boat"));
  const paths = map.tracks.flatMap((track) => [
    ...track.path.map((row) => point(row, trackName(track))),
    null,
  ]);
  const closest = map.tracks.map((track) => point(track.closest, trackName(track), track.camera));
  const blind = map.blind.map((row) => point(row, "blind"));
  const named = (name) => ({ name, showlegend: true });
  const traces = [
    {
      ...named("occupied"),
      x: map.occupied.map((xy) => xy[0]),
      y: map.occupied.map((xy) => xy[1]),
      mode: "markers",
      marker: { symbol: "square", size: 4, color: "#aab4bc" },
      hoverinfo: "skip",
    },
    traceOf(paths, { ...named("tracks"), mode: "lines", line: { color: TRACK_COLOUR, width: 1 } }),
    traceOf(own, {
      ...named("own boat"),
      visible: map.frame !== "",
      mode: "lines",
      line: { color: INK, width: 2.5 },
    }),
    traceOf(own.slice(0, 1), {
      ...named(map.frame ? "start" : "own boat"),
      mode: "markers",
      marker: { symbol: "diamond", size: 9, color: INK },
    }),
    traceOf(blind, {
      ...named("went blind"),
      mode: "markers",
      marker: { symbol: "x", size: 9, color: RED },
    }),
    traceOf(closest, {
      mode: "markers+text",
      text: map.tracks.map((track, rank) => (rank < LABELLED_TRACKS ? `#${track.id}` : "")),
      textposition: "top center",
      marker: {
        size: 10,
        color: map.tracks.map((track) => track.paint ?? TRACK_COLOUR),
        line: { color: INK, width: 1 },
      },
    }),
  ];
  const xaxis = { title: { text: map.frame ? "x, m" : "to starboard, m" }, zeroline: false };
  const yaxis = {
    title: { text: map.frame ? "y, m" : "ahead, m" },
    zeroline: false,
    scaleanchor: "x",
  };
  await Plotly.newPlot(chart, traces, { ...LAYOUT, xaxis, yaxis }, CONFIG);
  chart.on("plotly_click", (event) => {
    const { timeS, camera } = event.points[0].customdata;
    seek(timeS, camera);
  });
}

if (charts.map) {
  drawMap(document.getElementById("map"), charts.map);
}
