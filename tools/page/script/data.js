// The data that render_page put into the document.
import { byId } from "./elements.js";

/** @type {PageData} */
export const pageData = JSON.parse(byId("data").textContent ?? "");

const utf8 = new TextDecoder();

/** @param {string} bytes */
function decodeBytes(bytes) {
  return utf8.decode(Uint8Array.from(bytes, (each) => each.charCodeAt(0)));
}

const sourceFiles = new Map(pageData.sources.map(([file, lines]) => [decodeBytes(file), lines]));

/**
 * The known lines of source within two of a call.
 * @param {Call} call
 */
export function sourceAround({ file = "", line = 0 }) {
  const near = (sourceFiles.get(file) ?? []).filter(([number]) => Math.abs(number - line) <= 2);
  if (!near.some(([number]) => number === line)) return [];
  return near.map(([number, bytes]) => ({ number, text: decodeBytes(bytes).trimEnd() }));
}
