// The controls that choose a recording's frame.
import { address } from "./address.js";
import { button, element, fill } from "./elements.js";
import { secondsText } from "./wording.js";

// Play waits while a button is down, so that what is pressed is still there when it is released.
let pointerIsDown = false;
for (const type of ["pointerdown", "pointerup", "pointercancel", "pointermove"]) {
  addEventListener(type, (event) => (pointerIsDown = event instanceof PointerEvent && event.buttons === 1), true);
}

/**
 * @param {string} id
 * @param {import("./recording.js").Recording} recording
 */
export function timeSlider(id, recording) {
  const { end, frames } = recording;
  const slider = element("input", { id, type: "range", min: 0, max: frames.length - 1, "aria-label": "Time" });
  const clock = element("span", { class: "clock" });
  const play = button({ class: "play" }, () => (timer ? pause() : start()), "Play");
  let timer = 0;

  function pause() {
    clearInterval(timer);
    timer = 0;
    fill(play, "Play");
  }

  function advance() {
    if (pointerIsDown) return;
    if (slider.offsetParent && recording.position < end) recording.seek(recording.position + 1);
    if (!slider.offsetParent || recording.position >= end) pause();
  }

  function start() {
    if (recording.position >= end) recording.seek(0);
    fill(play, "Pause");
    timer = setInterval(advance, Math.min(400, Math.max(60, 8000 / (end + 1))));
  }

  /**
   * @param {string} label
   * @param {(frame: HeapFrame) => number} measure
   */
  function peakButton(label, measure) {
    const jump = () => {
      pause();
      recording.seek(recording.peak(measure), "go");
    };
    return button({}, jump, label);
  }

  slider.addEventListener("input", () => {
    pause();
    recording.seek(slider.valueAsNumber);
  });
  addEventListener("hashchange", pause);
  address.watch(["frame"], () => {
    const { frame, position } = recording;
    const text = `${secondsText(frame.time_ms / 1000)}, frame ${frame.number}${position > end ? ", exiting" : ""}`;
    slider.valueAsNumber = position;
    slider.setAttribute("aria-valuetext", text);
    fill(clock, text);
  });
  const peaks = [
    peakButton("Most live", (frame) => frame.live.bytes),
    peakButton("Most pinned", (frame) => frame.fragmentation.pinned),
  ];
  return element("div", { class: "toolbar time" }, play, slider, clock, peaks);
}
