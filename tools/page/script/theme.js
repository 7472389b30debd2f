// Light and dark. The colours themselves are in colours.css.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const themeChanges = new EventTarget();

/** @param {string} name The name of a colour in colours.css. */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {() => void} repaint */
export function onThemeChange(repaint) {
  themeChanges.addEventListener("change", repaint);
}

/**
 * Follows the system's theme, and lets `toggle` switch to the other.
 * @param {HTMLElement} toggle
 */
export function startTheme(toggle) {
  const root = document.documentElement;
  /** @param {boolean} dark */
  const apply = (dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    toggle.textContent = dark ? "Light theme" : "Dark theme";
    themeChanges.dispatchEvent(new Event("change"));
  };
  toggle.addEventListener("click", () => apply(root.dataset.theme !== "dark"));
  systemIsDark.addEventListener("change", () => apply(systemIsDark.matches));
  apply(systemIsDark.matches);
}
