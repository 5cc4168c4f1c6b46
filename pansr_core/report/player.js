// Shows one camera's video at a time, and moves it to the moment of a clicked row.
"use strict";

const INTO_FRAME_S = 0.002; // times are rounded, and just before a frame the one before shows
const HELD_S = 1;
const charts = JSON.parse(document.getElementById("charts").textContent);
const videos = [...document.querySelectorAll("video")];
const cameraButtons = [...document.querySelectorAll(".player button")];
const pictureTimesS = new Map(); // by video
const timeListeners = [showTime];
let shownVideo = videos[0];
let shownS = 0; // may lie past the end of a video whose camera stopped early

function clockText(timeS) {
  const tenths = Math.round(10 * timeS);
  const hours = Math.floor(tenths / 36000);
  const minutes = String(Math.floor(tenths / 600) % 60);
  const seconds = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${minutes.padStart(2, "0")}:${seconds}` : `${minutes}:${seconds}`;
}

// The video holds its last picture through a dropout, which must not pass for a view.
function showTime(timeS) {
  const isBlind = charts.timeline.blind.some(([startS, endS]) => startS <= timeS && timeS <= endS);
  document.getElementById("time-now").textContent = clockText(timeS);
  document.getElementById("blind-now").textContent = isBlind ? "blind" : "";
  const pictureS = pictureTimesS.get(shownVideo) ?? timeS;
  const isHeld = Math.abs(timeS - pictureS) > HELD_S;
  document.getElementById("picture-time").textContent = isHeld
    ? `the picture is from ${clockText(pictureS)}`
    : "";
}

function followPictures(video) {
  video.requestVideoFrameCallback?.((_, frame) => {
    // The first picture is shown from 0 on, whenever it was taken.
    pictureTimesS.set(video, Math.max(frame.mediaTime, Number(video.dataset.first)));
    showTime(shownS);
    followPictures(video);
  });
}

function announce(timeS) {
  shownS = timeS;
  timeListeners.forEach((listener) => listener(timeS));
}

// Without `camera`, or if that has no video, the one that is shown stays.
function seek(timeS, camera) {
  shownVideo = videos.find((video) => video.dataset.camera === camera) ?? shownVideo;
  for (const video of videos) {
    video.pause();
    video.hidden = video !== shownVideo;
  }
  for (const button of cameraButtons) {
    button.setAttribute("aria-pressed", button.dataset.camera === shownVideo.dataset.camera);
  }
  if (shownVideo) {
    shownVideo.currentTime = timeS + INTO_FRAME_S;
  }
  announce(timeS);
}

for (const video of videos) {
  video.addEventListener("timeupdate", () => {
    const soughtS = Math.min(shownS + INTO_FRAME_S, video.duration);
    const hasMoved = Math.abs(video.currentTime - soughtS) > INTO_FRAME_S;
    if (video === shownVideo && hasMoved) {
      announce(video.currentTime);
    }
  });
  const showFailure = () => {
    if (video.error) {
      document.getElementById("video-missing").hidden = false;
    }
  };
  video.addEventListener("error", showFailure);
  showFailure();
  followPictures(video);
}

for (const button of cameraButtons) {
  button.addEventListener("click", () => seek(shownS, button.dataset.camera));
}

document.addEventListener("click", (event) => {
  const row = event.target.closest?.("tr[data-time]");
  if (row) {
    document.querySelector("tr.chosen")?.classList.remove("chosen");
    row.classList.add("chosen");
    seek(Number(row.dataset.time), row.dataset.camera);
  }
});

showTime(0);
