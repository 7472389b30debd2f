// The controls that choose a recording's frame.
import { button, element, fill } from "./elements.js";
import { secondsText } from "./wording.js";

/**
 * @param {string} id
 * @param {import("./recording.js").Recording} recording
 */
export function timeSlider(id, recording) {
  const last = recording.frames.length - 1;
  const slider = element("input", { id, type: "range", min: 0, max: last, "aria-label": "Time" });
  const clock = element("span", { class: "clock" });
  const play = button({ class: "play" }, () => (timer ? pause() : start()), "Play");
  let timer = 0;

  function pause() {
    clearInterval(timer);
    timer = 0;
    fill(play, "Play");
  }

  function start() {
    if (recording.position === last) recording.seek(0);
    fill(play, "Pause");
    timer = setInterval(
      () => {
        if (slider.offsetParent && recording.position < last) recording.seek(recording.position + 1);
        if (!slider.offsetParent || recording.position === last) pause();
      },
      Math.min(400, Math.max(60, 8000 / (last + 1))),
    );
  }

  /** @param {number} position */
  function jump(position) {
    pause();
    recording.seek(position);
  }

  function follow() {
    const text = `${secondsText(recording.frame.time_ms / 1000)}, frame ${recording.frame.number}`;
    slider.valueAsNumber = recording.position;
    slider.setAttribute("aria-valuetext", text);
    fill(clock, text);
  }

  slider.addEventListener("input", () => jump(slider.valueAsNumber));
  recording.addEventListener("seek", follow);
  follow();
  const peaks = [
    button({}, () => jump(recording.peak((frame) => frame.live.bytes)), "Most live"),
    button({}, () => jump(recording.peak((frame) => frame.fragmentation.pinned)), "Most pinned"),
  ];
  return element("div", { class: "toolbar time" }, play, slider, clock, peaks);
}
