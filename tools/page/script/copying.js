// Buttons that put text on the clipboard.
import { button, fill } from "./elements.js";

/**
 * A page that is served without HTTPS has no navigator.clipboard, and the older command works everywhere.
 * @param {string} text
 */
function copyText(text) {
  /** @param {ClipboardEvent} event */
  const supply = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply);
  const done = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  return done;
}

/**
 * @param {string} label
 * @param {() => string} text
 */
export function copyButton(label, text) {
  const copy = () => fill(made, copyText(text()) ? "Copied" : "The browser refused to copy");
  const made = button({ class: "copy", "aria-live": "polite" }, copy, label);
  made.addEventListener("blur", () => fill(made, label));
  return made;
}
