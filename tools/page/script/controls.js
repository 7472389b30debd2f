// Controls whose value is in the address, under their id.
import { address } from "./address.js";
import { element } from "./elements.js";

/**
 * A labelled drop-down list.
 * @template {string} Option
 * @param {string} id
 * @param {string} label
 * @param {Option[]} options
 * @param {{usual?: () => Option, resets?: string}} [how] `usual` holds until one is chosen; that removes `resets`.
 */
export function choice(id, label, options, { usual = () => options[0], resets } = {}) {
  const items = options.map((each) => element("option", {}, each));
  const select = element("select", { id }, items);
  const value = () => options.find((each) => each === address.get(id)) ?? usual();
  const follow = () => (select.selectedIndex = options.indexOf(value()));
  select.addEventListener("change", () =>
    address.go({ [id]: options[select.selectedIndex], ...(resets && { [resets]: "" }) }),
  );
  address.addEventListener("change", follow);
  follow();
  return { node: element("label", {}, label, select), value };
}

/**
 * @param {string} id
 * @param {string} label
 */
export function searchBox(id, label) {
  const input = element("input", { id, type: "search", placeholder: `${label}  ( / )`, "aria-label": label });
  input.addEventListener("input", () => address.adjust({ [id]: input.value }));
  address.watch([id], () => {
    if (input.value !== address.get(id)) input.value = address.get(id);
  });
  return input;
}
