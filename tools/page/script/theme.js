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
 * Gets the theme that the reader chose, or sets it. A browser may refuse to keep anything.
 * @param {string} [theme] Empty for the system's.
 */
function rememberedTheme(theme) {
  try {
    if (theme !== undefined) localStorage.setItem("tenure-theme", theme);
    return localStorage.getItem("tenure-theme");
  } catch {
    return theme;
  }
}

/**
 * Follows the system's theme, unless `toggle` has switched to the other, now or on an earlier visit.
 * @param {HTMLElement} toggle
 */
export function startTheme(toggle) {
  const root = document.documentElement;
  const system = () => (systemIsDark.matches ? "dark" : "light");
  /** @param {string | null | undefined} chosen */
  const apply = (chosen) => {
    root.dataset.theme = chosen || system();
    toggle.textContent = root.dataset.theme === "dark" ? "Light theme" : "Dark theme";
    themeChanges.dispatchEvent(new Event("change"));
  };
  toggle.addEventListener("click", () => {
    const other = root.dataset.theme === "dark" ? "light" : "dark";
    apply(rememberedTheme(other === system() ? "" : other));
  });
  systemIsDark.addEventListener("change", () => apply(rememberedTheme()));
  apply(rememberedTheme());
}
