// Building elements. Strings only ever become text nodes, so a post can never be markup.

/** `h("a.link", {href, onclick}, "text", child)`. Null and false are left out. */
export function h(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (attributes?.constructor !== Object) children.unshift(attributes);
  else {
    for (const [name, value] of Object.entries(attributes)) {
      if (value == null || value === false) continue;
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (name === "style") Object.assign(element.style, value);
      else element.setAttribute(name, value === true ? "" : value);
    }
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

/** Replace the children, unless nothing changes. Focus returns to the same `data-key`. */
export function fill(parent, ...children) {
  const fresh = parent.cloneNode(false);
  fresh.append(...present(children));
  if (fresh.isEqualNode(parent)) return;
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...fresh.childNodes);
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export const byId = (id) => document.getElementById(id);

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}
